/* This module finds the folders in which MPI_Win_allocate keeps the files that a node's ranks
 * share. MPI crashes or hangs if such a file does not fit, so Malloc first checks the free space in
 * these folders. */
#pragma once

#include "base/compiler.h"

#define ARX_SHARED_FILE_FOLDERS 2

/* Returns the path of one folder that MPI may use, for an `index` below ARX_SHARED_FILE_FOLDERS.
 * The first call can take a quarter of a second. */
const char *arx_shared_file_folder(int index);
