/* This module commits and releases the pages of the caller's sparse pools. In a sparse pool, a page
 * gets physical memory (is committed) only when an allocation needs the page.
 *
 * All pages of a new slice (the caller's memory in one allocation) are committed at once. When the
 * slice is freed, its pages stay committed for later slices, and are called idle. Trimming releases
 * the idle pages. Every function here is local, and does nothing in an arena that is not sparse. */
#pragma once

#include "memory/arena.h"

/* Puts memory behind the pages of a new slice, and returns whether any page had no memory yet. If
 * memory runs out, the function fills in `why`, and the caller must then remove the slice and call
 * arx_sparse_trim. */
bool arx_sparse_add(struct arx_arena *arena, const struct arx_extent *slice,
                    struct arx_reason *why);

void arx_sparse_remove(const struct arx_arena *arena, const struct arx_extent *slice);

/* These functions release the pages that no allocation uses, in one arena or in all arenas. */
void arx_sparse_trim(struct arx_arena *arena);
void arx_sparse_trim_all(void);

/* Removes a range of `member`'s part of the pool from the registration cache of the caller's MPI.
 * `member` is another rank of the node. If `member` releases pages and later commits new ones at
 * the same addresses, the caller's cache may still point to the old pages, because the cache does
 * not see what other processes release. Call this function after such a commit. */
void arx_sparse_forget_old_pages(const struct arx_arena *arena, int member, size_t start,
                                 size_t bytes);
