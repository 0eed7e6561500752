/* The rules for the sizes of slices and pools.
 *
 * The library promises to hold at most 1.25 times the memory that is allocated, plus 16 MiB a rank.
 * These rules keep that promise. A new pool adds at most an eighth of what is in use, plus 4 MiB.
 * Sparse pools keep idle pages of at most an eighth of what is in use, plus 8 MiB. The world's
 * first pool takes 4 MiB. */
#pragma once

#include "base/compiler.h"

/* A guard follows each slice, so that an address just past its end is not taken for the next. */
#define ARX_GUARD_BYTES ARX_CACHE_LINE

static inline size_t arx_slice_length(size_t bytes)
{
    return arx_round_up(bytes, ARX_CACHE_LINE) + ARX_GUARD_BYTES;
}

/* Windows count as scarce once a process has this many. MPICH has about 2,000 contexts for
 * communicators and windows together. */
#define ARX_PLENTIFUL_WINDOWS 768

/* A large allocation gets a window of its own, since only then can Free give pinned memory back. */
static inline bool arx_needs_own_window(size_t bytes, bool windows_are_scarce)
{
    return bytes >= (windows_are_scarce ? 1024 : 8) * ARX_MIB;
}

/* For a pooled allocation of unequal sizes, every member keeps a table with an entry for each
 * member. In a group larger than this, the table would take about 100 KB on each rank. Such an
 * allocation gets a window of its own instead, because a node has only one copy of a window's
 * table.
 */
#define ARX_MAX_UNEVENLY_POOLED_MEMBERS 8192

/* How much of a member's pools may be unused once a new pool has been added. Subgroups come and go,
 * so their pools start small. A pool must stay below 4 GiB, because offsets in it have 32 bits. */
static inline size_t arx_growth_budget(size_t used, bool is_world)
{
    return arx_min(used / 8, 2048 * ARX_MIB) +
           (is_world ? 4 * ARX_MIB : arx_min(arx_max(used, 128 * ARX_KIB), 512 * ARX_KIB));
}

/* How large a group's empty pools may be in all. A sparse one holds address space, not memory. */
static inline size_t arx_empty_pool_budget(size_t used, bool is_world, bool is_sparse)
{
    return used / 4 + (is_sparse ? 16 : is_world ? 8 : 1) * ARX_MIB;
}

/* How many idle windows (see arena.h) a process keeps for all its subgroups together. */
#define ARX_MAX_IDLE_WINDOWS 8

/* Whether a process's sparse pools hold so many idle pages that it should release them. */
static inline bool arx_should_trim(size_t committed, size_t needed)
{
    return committed > needed + needed / 8 + 8 * ARX_MIB;
}

/* An accumulate locks its target in stripes of 2^shift bytes. An allocation has about sixteen.
 * Shorter stripes would cost too much locking, and longer ones too much waiting. */
static inline int arx_stripe_shift(size_t bytes)
{
    int shift = 16;

    while (shift < 20 && bytes >> shift > 16)
        shift++;
    return shift;
}
