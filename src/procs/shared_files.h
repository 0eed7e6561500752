/* Finds the folders in which MPI_Win_allocate keeps the files that a node's ranks share. MPI
 * crashes or hangs if such a file does not fit, so Malloc looks at their free space first. */
#pragma once

#include "base/compiler.h"

#define ARX_SHARED_FILE_FOLDERS 2

/* Returns one of the folders that MPI may use. The first call can take a quarter of a second. */
const char *arx_shared_file_folder(int index);
