/* Sorting the segments of a vector transfer by address, and finding out whether they overlap. */
#pragma once

#include "base/compiler.h"

struct arx_segment {
    size_t offset; /* the sort key */
    char *local;
};

/* Sorts by offset, and keeps segments with the same offset in their order. `scratch` must have
 * room for as many segments. Returns whichever of the two arrays holds the result. */
struct arx_segment *arx_segments_sort(struct arx_segment *segments, struct arx_segment *scratch,
                                      size_t count);

enum arx_overlap { ARX_DISJOINT, ARX_DUPLICATES, ARX_PARTIAL_OVERLAP };

/* Classifies sorted segments of `bytes` each. The result is ARX_PARTIAL_OVERLAP if any two overlap
 * partly, or else ARX_DUPLICATES if any two have the same address, or else ARX_DISJOINT. */
enum arx_overlap arx_segments_overlap(const struct arx_segment *sorted, size_t count, size_t bytes);
