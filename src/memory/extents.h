/* This module is a first-fit allocator of ranges, called extents, within a space of a given length.
 * It only does the bookkeeping, and never touches memory in that space. Every operation takes
 * logarithmic time. The caller is responsible for any locking. */
#pragma once

#include "base/compiler.h"

/* The caller provides the storage for an extent, and may read `start`, `length` and `gap_end`. */
struct arx_extent {
    size_t start;
    size_t length;
    /* The left and right subtrees. A search reads only `start`, `length` and this field. */
    struct arx_extent *children[2];
    size_t gap_end;     /* the start of the next extent, or the end of the space */
    size_t largest_fit; /* the longest extent that fits in a gap of this subtree */
    struct arx_extent *parent;
};

/* The tree points to `head`, so this struct must not be moved or copied once it is initialised. */
struct arx_extents {
    struct arx_extent head; /* an extent of length 0 that records the gap before the first extent */
    struct arx_extent *root;
    size_t boundary; /* see arx_extents_init */
    size_t used;     /* the total length of all extents in the set */
};

/* Makes an empty set for a space of `capacity` bytes. `boundary` must be a power of two. An extent
 * is placed across a multiple of `boundary` only if the extent also starts at such a multiple. */
void arx_extents_init(struct arx_extents *set, size_t capacity, size_t boundary);

/* Returns the length of the longest extent that arx_extents_insert could place now. */
static inline size_t arx_extents_largest_fit(const struct arx_extents *set)
{
    return set->root->largest_fit;
}

/* Gives `extent` the lowest start at which `length` bytes are free, and adds it to the set.
 * `length` must be between 1 and arx_extents_largest_fit(set). */
void arx_extents_insert(struct arx_extents *set, struct arx_extent *extent, size_t length);
void arx_extents_remove(struct arx_extents *set, struct arx_extent *extent);

/* Returns the extent that contains the offset `point`, or NULL if no extent does. */
struct arx_extent *arx_extents_find(const struct arx_extents *set, size_t point);

/* Returns the next extent in order of address, or NULL after the last extent. To visit all extents
 * of a set, start from the set's `head`. */
struct arx_extent *arx_extents_next(const struct arx_extent *extent);
