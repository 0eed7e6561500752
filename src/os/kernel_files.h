/* Reading a number from a file in /proc or /sys. A missing file is not an error. */
#pragma once

#include "base/compiler.h"

/* Returns the number that follows the first `label` in the file, or `otherwise` if there is none.
 * The label must begin its line, or follow a space. An empty label finds a number that begins the
 * file. */
size_t arx_read_number(const char *folder, const char *name, const char *label, size_t otherwise);
