#include "profile/file.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *join(const char *first, const char *second, const char *third)
{
    const size_t size = strlen(first) + strlen(second) + strlen(third) + 1;
    char *text = arx_new(size, 1);

    snprintf(text, size, "%s%s%s", first, second, third);
    return text;
}

static void require(bool holds, const char *name)
{
    if (!holds)
        arx_fail("ARMCI_PROFILE is \"%s\", which cannot be written: %s", name, strerror(errno));
}

static bool is_open_as(const struct stat *status, int descriptor)
{
    struct stat other;

    return fstat(descriptor, &other) == 0 && other.st_dev == status->st_dev &&
           other.st_ino == status->st_ino;
}

static bool is_stream(const struct stat *status)
{
    return !(S_ISREG(status->st_mode) || S_ISDIR(status->st_mode)) ||
           is_open_as(status, STDOUT_FILENO) || is_open_as(status, STDERR_FILENO);
}

/* This checks only the permissions. If it opened and closed a pipe as a test, the pipe's reader
 * would see the end of the file and exit. */
static struct arx_profile_output find_stream(const char *name)
{
    char *folder = name[0] == '/' ? strdup("") : getcwd(NULL, 0);

    require(folder != NULL && access(name, W_OK) == 0, name);
    char *path = join(folder, name[0] == '/' ? "" : "/", name);
    free(folder);
    return (struct arx_profile_output){.path = path, .is_stream = true};
}

static void forget_draft(struct arx_profile_output *output, bool removes)
{
    const int error = errno;

    if (removes)
        unlink(output->draft);
    free(output->draft);
    output->draft = NULL;
    errno = error;
}

static FILE *open_draft(struct arx_profile_output *output)
{
    output->draft = join(output->path, ".", "XXXXXX");
    const int descriptor = mkostemp(output->draft, O_CLOEXEC);

    if (descriptor < 0) {
        forget_draft(output, false);
        return NULL;
    }
    /* A failure is ignored, because some file systems do not support permissions. */
    (void)fchmod(descriptor, output->permissions);
    return fdopen(descriptor, "w");
}

struct arx_profile_output arx_profile_output_find(const char *name)
{
    struct stat status;
    const bool existed = stat(name, &status) == 0;

    if (existed && is_stream(&status))
        return find_stream(name);
    /* Create the file for a moment, so that realpath can follow a dangling symbolic link, and so
     * that the draft can get the permissions that a new file would have. */
    const int descriptor = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    require(descriptor >= 0 && fstat(descriptor, &status) == 0, name);
    close(descriptor);
    struct arx_profile_output output = {.path = realpath(name, NULL),
                                        .permissions = status.st_mode & 0777};
    require(output.path != NULL, name);
    if (!existed)
        unlink(output.path);

    /* Try making a draft, because the folder may be read-only although the file is writable. */
    FILE *trial = open_draft(&output);
    output.is_replaceable = trial != NULL;
    if (trial != NULL) {
        fclose(trial);
        forget_draft(&output, true);
    }
    return output;
}

FILE *arx_profile_output_open(struct arx_profile_output *output)
{
    if (output->is_replaceable)
        return open_draft(output);
    return fopen(output->path, output->is_stream ? "ae" : "we");
}

bool arx_profile_output_close(struct arx_profile_output *output, FILE *file)
{
    const bool has_failed = ferror(file) != 0;
    const bool is_whole = fclose(file) == 0 && !has_failed;

    if (output->draft == NULL)
        return is_whole;
    const bool is_in_place = is_whole && rename(output->draft, output->path) == 0;
    /* If only the renaming failed, as it does on a file that is mounted into a container, write the
     * file in place from now on. */
    output->is_replaceable = is_in_place || !is_whole;
    forget_draft(output, !is_in_place);
    return is_in_place;
}
