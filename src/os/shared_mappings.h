/* This module maps shared-memory files and private memory, at addresses that are aligned so that
 * the kernel can use huge pages.
 *
 * A rank and the server thread in its process may both need the same file. The module counts the
 * users of each mapping, so that the two can share a mapping. Mapped files are excluded from core
 * dumps, because otherwise every rank's dump would hold the arrays of the whole node.
 *
 * Any thread may call these functions. A function that fails returns NULL or false, and sets
 * errno. */
#pragma once

#include "base/compiler.h"

/* Maps the whole file `descriptor` at any address, and returns that address. If `descriptor` is -1,
 * the function maps private memory instead. */
char *arx_mapping_open(int descriptor, size_t length);

/* Ends the caller's use of a mapping. If no other user remains, the function unmaps the range and
 * returns true. */
bool arx_mapping_close(char *mapping, size_t length);

/* Reserves a range of addresses without putting memory behind it. If `address` is NULL, the kernel
 * chooses the range. Otherwise the range starts at `address`, and the function fails with EEXIST if
 * another mapping is in the way. */
char *arx_mapping_reserve(char *address, size_t length);

/* Maps the whole file `descriptor` over a range that arx_mapping_reserve has reserved. If
 * `descriptor` is -1, the function maps private memory instead. */
bool arx_mapping_open_at(char *reserved, int descriptor, size_t length);

/* Maps the pages of `original` a second time, over a range that arx_mapping_reserve has reserved.
 * `original` must be a shared mapping. */
bool arx_mapping_alias(char *reserved, char *original, size_t length);

/* Returns the total length of the files that this process has mapped. */
size_t arx_shared_bytes_mapped(void);
