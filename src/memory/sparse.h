/* Keeps track of which pages of the caller's sparse pools have memory behind them.
 *
 * A new slice gets memory for all its pages at once. When the slice is freed its pages stay, idle,
 * for the next one. Trimming releases the idle pages. Every function here is local, and does
 * nothing in an arena that is not sparse. */
#pragma once

#include "memory/arena.h"

/* Commits the pages of a new slice, and returns whether any of them had no memory yet. If memory is
 * short it fills in `why`. The caller must then remove the slice and trim the arena. */
bool arx_sparse_add(struct arx_arena *arena, const struct arx_extent *slice,
                    struct arx_reason *why);

void arx_sparse_remove(const struct arx_arena *arena, const struct arx_extent *slice);

/* Releases the idle pages of one arena, or of all. */
void arx_sparse_trim(struct arx_arena *arena);
void arx_sparse_trim_all(void);

/* Call this when a neighbour has committed pages for a slice in a pool that it has trimmed before.
 * The caller may have passed the old pages to MPI as a buffer. MPI's registration cache would then
 * still point to those pages, because it sees only what its own process does. */
void arx_sparse_forget_old_pages(const struct arx_arena *arena, int member, size_t start,
                                 size_t bytes);
