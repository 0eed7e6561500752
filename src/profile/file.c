#include "profile/file.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *concatenate(const char *first, const char *second, const char *third)
{
    const size_t size = strlen(first) + strlen(second) + strlen(third) + 1;
    char *text = arx_new(size, 1);

    snprintf(text, size, "%s%s%s", first, second, third);
    return text;
}

static void require_writable(bool succeeded, const char *name)
{
    if (!succeeded)
        arx_fail("ARMCI_PROFILE is \"%s\", which cannot be written: %s", name, strerror(errno));
}

static bool is_same_file(const struct stat *status, int descriptor)
{
    struct stat other;

    return fstat(descriptor, &other) == 0 && other.st_dev == status->st_dev &&
           other.st_ino == status->st_ino;
}

static bool is_stream(const struct stat *status)
{
    return !(S_ISREG(status->st_mode) || S_ISDIR(status->st_mode)) ||
           is_same_file(status, STDOUT_FILENO) || is_same_file(status, STDERR_FILENO);
}

/* Prepares to write the profile to a stream, such as a pipe or a device. The function checks only
 * the permissions, and does not open the stream as a test. Closing a pipe after such a test would
 * make the pipe's reader see the end of the file and exit. */
static struct arx_profile_output stream_output(const char *name)
{
    char *folder = name[0] == '/' ? strdup("") : getcwd(NULL, 0);

    require_writable(folder != NULL && access(name, W_OK) == 0, name);
    char *path = concatenate(folder, name[0] == '/' ? "" : "/", name);
    free(folder);
    return (struct arx_profile_output){.path = path, .is_stream = true};
}

static void forget_draft(struct arx_profile_output *output, bool also_unlink)
{
    const int error = errno;

    if (also_unlink)
        unlink(output->draft);
    free(output->draft);
    output->draft = NULL;
    errno = error;
}

static FILE *open_draft(struct arx_profile_output *output)
{
    output->draft = concatenate(output->path, ".", "XXXXXX");
    const int descriptor = mkostemp(output->draft, O_CLOEXEC);

    if (descriptor < 0) {
        forget_draft(output, false);
        return NULL;
    }
    /* Ignore a failure of fchmod, because some file systems do not support permissions. */
    (void)fchmod(descriptor, output->permissions);
    return fdopen(descriptor, "w");
}

struct arx_profile_output arx_profile_output_find(const char *name)
{
    struct stat status;
    const bool existed = stat(name, &status) == 0;

    if (existed && is_stream(&status))
        return stream_output(name);
    /* Open the file, and create it temporarily if it does not exist. realpath can then follow a
     * symbolic link whose target was missing, and fstat shows which permissions a new file gets. */
    const int descriptor = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    require_writable(descriptor >= 0 && fstat(descriptor, &status) == 0, name);
    close(descriptor);
    struct arx_profile_output output = {.path = realpath(name, NULL),
                                        .permissions = status.st_mode & 0777};
    require_writable(output.path != NULL, name);
    if (!existed)
        unlink(output.path);

    /* Test whether a temporary file can be created beside the output file, because the folder may
     * be read-only even though the file is writable. */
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
    const bool is_complete = fclose(file) == 0 && !has_failed;

    if (output->draft == NULL)
        return is_complete;
    const bool was_renamed = is_complete && rename(output->draft, output->path) == 0;
    /* If the data was written but the rename failed, write directly to the output file from now on.
     * Renaming fails, for example, when the output file is mounted into a container. */
    output->is_replaceable = was_renamed || !is_complete;
    forget_draft(output, !was_renamed);
    return was_renamed;
}
