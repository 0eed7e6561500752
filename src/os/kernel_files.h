/* This module reads numbers from the files in /proc and /sys. A missing file is not an error. */
#pragma once

#include "base/compiler.h"

/* Returns the number that follows the first occurrence of `label` in the file `folder`/`name`.
 * Returns `otherwise` if the file, the label or the number is missing. The label must begin a line
 * or follow a space. With an empty label, the function reads the number at the start of the
 * file. */
size_t arx_read_number(const char *folder, const char *name, const char *label, size_t otherwise);
