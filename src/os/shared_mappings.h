/* Maps shared-memory files and private memory, aligned so that the kernel can use huge pages.
 *
 * A rank and the server thread inside it may both need the same file. This module counts the users
 * of each mapping, so that the process maps the file only once. Any thread may call it. Mapped
 * files are left out of core dumps, or every rank's dump would hold the whole node's arrays.
 * Functions that fail return NULL or false, and set errno. */
#pragma once

#include "base/compiler.h"

/* Maps a whole file at any address, or private memory if `descriptor` is -1. */
char *arx_mapping_open(int descriptor, size_t length);

/* Unmaps the range if the caller was its last user, and returns whether that was so. */
bool arx_mapping_close(char *mapping, size_t length);

/* Reserves address space that has no memory behind it. With a NULL `address` the kernel chooses the
 * range. Otherwise the range starts at `address`, and errno is EEXIST if something else is there.
 */
char *arx_mapping_reserve(char *address, size_t length);

/* Maps a whole file over a reserved range. */
bool arx_mapping_open_at(char *reserved, int descriptor, size_t length);

/* Makes a reserved range show the same pages as `original`, which must be a shared mapping. */
bool arx_mapping_alias(char *reserved, char *original, size_t length);

/* The total length of the files that this process has mapped. */
size_t arx_shared_bytes_mapped(void);
