/* How large slices and arenas are. Every member computes the same from the same sizes. */
#ifndef ARX_SIZING_H
#define ARX_SIZING_H

#include "base/compiler.h"

#define ARX_LARGEST_POOL (64 * ARX_MIB)

/* Slices are aligned, and a gap follows each, so that an address just past the end of one is not
 * mistaken for the next. */
static inline size_t arx_slice_length(size_t bytes)
{
    return arx_round_up(bytes, ARX_CACHE_LINE) + ARX_CACHE_LINE;
}

/* In a pool, a slice is as long on every member as on the one that asked for most. That is too
 * dear for a large request, and for a lopsided one while windows are plentiful (MPICH has about a
 * thousand). */
static inline bool arx_needs_own_arena(size_t largest, size_t mean, size_t arenas)
{
    return largest > ARX_LARGEST_POOL / 2 ||
           (largest - mean > ARX_MIB && largest / 2 >= mean && arenas < 256);
}

/* Each new pool doubles what the group has, up to a limit. Subgroups come and go, so they start
 * small. */
static inline size_t arx_pool_capacity(size_t slice, size_t pooled, bool is_world)
{
    const size_t smallest = is_world ? 4 * ARX_MIB : 256 * ARX_KIB;

    return arx_max(slice, arx_min(arx_max(pooled, smallest), ARX_LARGEST_POOL));
}

/* Accumulates lock stripes of 2^shift bytes: about sixteen to an allocation, within limits that
 * keep both the locking and the waiting small. */
static inline int arx_stripe_shift(size_t bytes)
{
    int shift = 16;

    while (shift < 20 && bytes >> shift > 16)
        shift++;
    return shift;
}

#endif
