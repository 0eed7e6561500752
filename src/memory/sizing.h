/* This header holds the rules for the sizes of allocations and of the pools that hold them.
 *
 * The library promises to hold at most 1.25 times the memory that the program has allocated, plus
 * 16 MiB for each rank. These rules keep that promise. A new pool adds at most an eighth of the
 * memory in use, plus 4 MiB. The unused pages that sparse pools keep add at most an eighth of the
 * memory in use, plus 8 MiB. The world's first pool takes 4 MiB. */
#pragma once

#include "base/compiler.h"

/* This many unused bytes follow each rank's memory in an allocation, so that an address just past
 * the end is reported as an overrun and is not mistaken for the next allocation. */
#define ARX_GUARD_BYTES ARX_CACHE_LINE

static inline size_t arx_slice_length(size_t bytes)
{
    return arx_round_up(bytes, ARX_CACHE_LINE) + ARX_GUARD_BYTES;
}

/* Once a process has this many windows, windows count as scarce, and the allocator makes fewer new
 * ones. The reason is that MPICH allows only about 2,000 communicators and windows together. */
#define ARX_WINDOW_SCARCITY_THRESHOLD 768

/* Returns whether an allocation is large enough to get a window of its own. Large allocations are
 * kept out of pools because Free can give pinned memory back to the system only by destroying a
 * whole window. */
static inline bool arx_needs_own_window(size_t bytes, bool windows_are_scarce)
{
    return bytes >= (windows_are_scarce ? 1024 : 8) * ARX_MIB;
}

/* If an allocation lies in pools and its size or location differs between members, every member
 * keeps a table with an entry for each member. In a group with more members than this limit, the
 * table would take about 100 KB or more on each rank. The allocation then gets a window of its own
 * instead, because the ranks of a node share a single copy of a window's table. */
#define ARX_MAX_UNEVENLY_POOLED_MEMBERS 8192

/* Returns how many bytes of a member's pools may be free just after a new pool has been added, when
 * `used` bytes are in use. The pools of a subgroup start small, because subgroups are often
 * short-lived. The result is capped so that a pool stays below 4 GiB, because offsets in a pool
 * have 32 bits. */
static inline size_t arx_growth_budget(size_t used, bool is_world)
{
    return arx_min(used / 8, 2048 * ARX_MIB) +
           (is_world ? 4 * ARX_MIB : arx_min(arx_max(used, 128 * ARX_KIB), 512 * ARX_KIB));
}

/* Returns the total size of the empty pools that a group may keep for later allocations. Sparse
 * pools get a larger budget, because an empty sparse pool needs address space but no memory. */
static inline size_t arx_empty_pool_budget(size_t used, bool is_world, bool is_sparse)
{
    return used / 4 + (is_sparse ? 16 : is_world ? 8 : 1) * ARX_MIB;
}

/* The number of empty MPI windows that a process keeps for reuse, over all its subgroups
 * together. */
#define ARX_MAX_IDLE_WINDOWS 8

/* Returns whether a process should release the unused pages of its sparse pools. `committed` is the
 * number of bytes that have memory behind them, and `needed` is the number that allocations use. */
static inline bool arx_should_release_idle_pages(size_t committed, size_t needed)
{
    return committed > needed + needed / 8 + 8 * ARX_MIB;
}

/* An accumulate by loads and stores locks the target memory one stripe at a time. This function
 * returns log2 of the stripe length for an allocation of `bytes`. It aims at sixteen stripes, of 64
 * KiB to 1 MiB each. Shorter stripes would cost too much locking, and longer stripes too much
 * waiting. */
static inline int arx_stripe_shift(size_t bytes)
{
    int shift = 16;

    while (shift < 20 && bytes >> shift > 16)
        shift++;
    return shift;
}
