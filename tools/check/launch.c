/* One run of a tool through the site's launcher. */
#include "accept.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void require(bool worked, const char *what)
{
    if (worked)
        return;
    fprintf(stderr, "armci-check: cannot %s: %s\n", what, strerror(errno));
    exit(1);
}

void prepare_environment(void)
{
    static const char *const mode_variables[] = {"ARMCI_PROGRESS_THREAD", "ARMCI_PROGRESS_RANKS",
                                                 "ARMCI_PROGRESS_CPUS", "ARMCI_HARDWARE_RMA",
                                                 "GA_NUM_PROGRESS_RANKS_PER_NODE"};
    FILE *original = fopen("/proc/self/environ", "re");
    char *entry = NULL;
    size_t size = 0;

    /* The library may have set MPI's thread level in this process before main. A run that inherited
     * that would take it for the user's choice, so go back to the environment that we were given.
     */
    require(original != NULL, "read /proc/self/environ");
    clearenv();
    while (getdelim(&entry, &size, '\0', original) > 0) {
        char *value = entry;
        const char *name = strsep(&value, "=");

        if (value != NULL)
            setenv(name, value, 1);
    }
    free(entry);
    fclose(original);
    for (size_t i = 0; i < sizeof mode_variables / sizeof mode_variables[0]; i++)
        unsetenv(mode_variables[i]);
}

static bool skip_prefix(const char **text, const char *prefix)
{
    const bool is_there = strncasecmp(*text, prefix, strlen(prefix)) == 0;

    *text += is_there ? strlen(prefix) : 0;
    return is_there;
}

/* The command expects the tools' folder in $bin. Settings go through env(1), because launchers
 * differ in which variables they pass on. ARMCI_TIMEOUT ends a hang before the time limit does, so
 * that each rank can say what it was waiting for. */
static char *compose(const struct acceptance *options, int ranks_per_node, const char *settings,
                     const char *tool)
{
    char *command;
    size_t size;
    FILE *text = open_memstream(&command, &size);

    require(text != NULL, "compose a command");
    for (const char *rest = options->launcher; rest[strspn(rest, " \t\n")] != '\0';) {
        if (skip_prefix(&rest, "{per-node}"))
            fprintf(text, "%d", ranks_per_node);
        else if (skip_prefix(&rest, "{total}"))
            fprintf(text, "%d", 2 * ranks_per_node);
        else
            fputc(*rest++, text);
    }
    fprintf(text, " env ARMCI_TIMEOUT=%d %s \"$bin\"/%s", (int)(options->limit * 2 / 3), settings,
            tool);
    fclose(text);
    return command;
}

/* timeout(1) signals the launcher and whatever that has started, and kills them if they stay. The
 * trap makes the shell wait for the launcher, so that the nodes are free before the next run. */
static _Noreturn void execute(const char *command, double limit, FILE *output)
{
    char *self = realpath("/proc/self/exe", NULL);
    char seconds[32];

    require(self != NULL, "find the folder of armci-check");
    snprintf(seconds, sizeof seconds, "%g", limit);
    /* An interrupted acceptance must not leave its run behind. */
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    require(freopen("/dev/null", "r", stdin) != NULL, "open /dev/null");
    dup2(fileno(output), STDOUT_FILENO);
    dup2(fileno(output), STDERR_FILENO);
    execlp("timeout", "timeout", "--kill-after=10", seconds, "sh", "-c",
           "trap : TERM; bin=$1; eval \"$2\"", "sh", dirname(self), command, (char *)NULL);
    perror("armci-check: cannot run timeout");
    _exit(127);
}

static char *read_text(FILE *file)
{
    const long size = lseek(fileno(file), 0, SEEK_END);
    char *text = calloc((size_t)size + 1, 1);

    require(text != NULL && pread(fileno(file), text, (size_t)size, 0) == size,
            "read a run's output");
    return text;
}

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

struct run launch(const struct acceptance *options, int ranks_per_node, const char *settings,
                  const char *tool, FILE *report)
{
    char *command = compose(options, ranks_per_node, settings, tool);
    /* With a pipe in place of a file, a rank that outlived its launcher would hold us up. */
    FILE *output = tmpfile();
    int ending;

    require(output != NULL, "make a temporary file");
    fprintf(report, "\n$ %s\n", command);
    fflush(NULL);
    const double began = now();
    const pid_t child = fork();
    if (child == 0)
        execute(command, options->limit, output);
    require(child > 0 && waitpid(child, &ending, 0) == child, "run the launcher");
    const double seconds = now() - began;
    const struct run run = {
        .output = read_text(output),
        .status = WIFEXITED(ending) ? WEXITSTATUS(ending) : 128 + WTERMSIG(ending),
        .timed_out = ending != 0 && seconds >= options->limit,
    };

    fprintf(report, "%s[exit status %d after %.1f s]\n", run.output, run.status, seconds);
    fclose(output);
    free(command);
    return run;
}
