/* The file that ARMCI_PROFILE names, which rank 0 writes.
 *
 * A regular file is written under a temporary name, as a draft, and then renamed. It therefore
 * holds a complete profile whenever the job is killed. Where renaming is impossible, the file is
 * written in place, and only at the end of the run. */
#pragma once

#include "base/compiler.h"

#include <stdio.h>
#include <sys/types.h>

struct arx_profile_output {
    char *path;          /* absolute; NULL for no file */
    bool is_replaceable; /* a draft can be renamed to `path` */
    bool is_stream;      /* a device, a pipe or the program's own output, which is appended to */
    mode_t permissions;
    char *draft; /* the name of the open draft, or NULL */
};

/* Finds out how `name` can be written, and ends the job if it cannot. An existing file keeps its
 * content, and no new file is left behind. */
struct arx_profile_output arx_profile_output_find(const char *name);

/* Opens the draft, or the file itself if it cannot be replaced. On failure this returns NULL and
 * sets errno. */
FILE *arx_profile_output_open(struct arx_profile_output *output);
/* Closes the file and renames the draft, unless a write to the draft has failed. On failure this
 * returns false and sets errno. */
bool arx_profile_output_close(struct arx_profile_output *output, FILE *file);
