/* This module opens and closes the file that ARMCI_PROFILE names. Only rank 0 writes the file.
 *
 * A regular file is first written under a temporary name, and this *draft* is then renamed. So a
 * job that is killed while writing leaves the previous profile intact. Where renaming is
 * impossible, the file is written directly, and only at the end of the run. */
#pragma once

#include "base/compiler.h"

#include <stdio.h>
#include <sys/types.h>

struct arx_profile_output {
    char *path;          /* the absolute path, or NULL if there is no file */
    bool is_replaceable; /* true if a temporary file can be renamed to `path` */
    /* True if `path` is a device, a pipe, or the program's stdout or stderr. The profile is then
     * appended. */
    bool is_stream;
    mode_t permissions;
    char *draft; /* the name of the temporary file while it is open, or NULL */
};

/* Finds out how the file `name` can be written, and ends the job if it cannot be written at all.
 * The check leaves an existing file unchanged, and leaves no new file behind. */
struct arx_profile_output arx_profile_output_find(const char *name);

/* Opens a temporary file for writing, or the output file itself if that cannot be replaced by
 * renaming. On failure, the function returns NULL and sets errno. */
FILE *arx_profile_output_open(struct arx_profile_output *output);
/* Closes `file`. If it is a temporary file and every write to it succeeded, the function renames it
 * to the output file. On failure, the function returns false and sets errno. */
bool arx_profile_output_close(struct arx_profile_output *output, FILE *file);
