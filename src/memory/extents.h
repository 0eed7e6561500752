/* A first-fit allocator of ranges, called extents, in a space of a given length. It touches no
 * memory in that space. Every operation takes logarithmic time. The caller does any locking. */
#pragma once

#include "base/compiler.h"

/* The caller provides the storage for an extent, and may read `start`, `length` and `gap_end`. */
struct arx_extent {
    size_t start;
    size_t length;
    struct arx_extent *children[2]; /* a search reads only the fields up to here */
    size_t gap_end;                 /* the start of the next extent, or the end of the space */
    size_t largest_fit;             /* the longest extent that fits in a gap of this subtree */
    struct arx_extent *parent;
};

/* The tree points to `head`, so this struct must not be moved or copied once it is initialised. */
struct arx_extents {
    struct arx_extent head; /* of length 0; holds the gap before the first extent */
    struct arx_extent *root;
    size_t boundary;
    size_t used; /* the sum of the lengths */
};

/* `boundary` is a power of two. An extent will cross a multiple of it only if it starts at one. */
void arx_extents_init(struct arx_extents *set, size_t capacity, size_t boundary);

/* The greatest length that can be inserted. */
static inline size_t arx_extents_largest_fit(const struct arx_extents *set)
{
    return set->root->largest_fit;
}

/* Places `extent` as low as it fits. It must fit, and `length` must not be 0. */
void arx_extents_insert(struct arx_extents *set, struct arx_extent *extent, size_t length);
void arx_extents_remove(struct arx_extents *set, struct arx_extent *extent);

/* The extent that holds `point`, or NULL. */
struct arx_extent *arx_extents_find(const struct arx_extents *set, size_t point);

/* Returns the next extent in order of address, or NULL after the last. Start from `head`. */
struct arx_extent *arx_extents_next(const struct arx_extent *extent);
