/* Usage: stranger CASE. Another user's process beside the job. It needs root, and a network
 * namespace that has nothing else in it. The cases are
 *   full-sockets  the stranger fills every server's socket with idle connections
 *   lock          it takes the host lock's name first
 *   descriptors   no stranger: the last rank has no descriptor left for its server
 */
#include "job.h"
#include "os/host_lock.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534

/* Closed connections stay in the backlog. */
static bool fill(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int made = 0;

    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%.*s", (int)strcspn(name, "@\n"),
             name);
    for (bool has_room = true; has_room; made += has_room) {
        const int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);

        has_room = connect(connection, (struct sockaddr *)&address, sizeof address) == 0;
        close(connection);
    }
    return made > 0;
}

static int fill_descriptor_sockets(void)
{
    FILE *sockets = fopen("/proc/net/unix", "r");
    char line[512];
    int filled = 0;

    while (sockets != NULL && fgets(line, sizeof line, sockets) != NULL)
        filled += strstr(line, "@armci.descriptors") != NULL && fill(strchr(line, '@') + 1);
    return filled;
}

static void test_full_descriptor_sockets(void)
{
    for (int round = 0; round < 2; round++) {
        const pid_t child = me == 0 ? fork() : -1;
        int status;

        if (child == 0)
            _exit(setuid(NOBODY) == 0 ? fill_descriptor_sockets() : 0);
        if (me == 0)
            EXPECT(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == job_node_count());
        ARMCI_Barrier();
        shared_free(pass_round_the_ring(8 * MIB));
    }
}

/* The name holds the real user, and a socket belongs to the effective one. */
static void test_taken_lock(void)
{
    struct arx_host_lock strangers;
    struct arx_host_lock first;
    struct arx_host_lock second;

    EXPECT(seteuid(NOBODY) == 0 && arx_host_try_lock(&strangers, "test", 1) && seteuid(0) == 0);
    EXPECT(arx_host_try_lock(&first, "test", 1));
    /* Each try leaves a connection in the holder's backlog, which fills up. */
    for (int round = 0; round < SOMAXCONN + 10; round++) {
        EXPECT(!arx_host_try_lock(&second, "test", 1));
        arx_host_unlock(&second);
        arx_host_unlock(&strangers);
    }
    arx_host_unlock(&first);
    EXPECT(arx_host_try_lock(&second, "test", 1));
    arx_host_unlock(&second);
}

/* One is left, for the memory itself. */
static void test_last_descriptor(void)
{
    void **bases = new_array(nproc, sizeof *bases);
    struct rlimit usual;
    const int lowest_free = dup(STDERR_FILENO);

    close(lowest_free);
    getrlimit(RLIMIT_NOFILE, &usual);
    if (me == nproc - 1)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest_free + 1, usual.rlim_max});
    EXPECT(ARMCI_Malloc(bases, 8 * MIB) != 0);
    setrlimit(RLIMIT_NOFILE, &usual);
    shared_free(pass_round_the_ring(8 * MIB));
    free(bases);
}

int main(int argc, char **argv)
{
    job_start();
    EXPECT(argc == 2);
    if (strcmp(argv[1], "full-sockets") == 0)
        test_full_descriptor_sockets();
    else if (strcmp(argv[1], "lock") == 0)
        test_taken_lock();
    else
        test_last_descriptor();
    return job_finish();
}
