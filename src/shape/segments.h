/* This module sorts the segments of a vector transfer by address, and finds out whether they
 * overlap. */
#pragma once

#include "base/compiler.h"

struct arx_segment {
    size_t offset; /* the segment's position in memory, by which segments are sorted */
    char *local;   /* the segment's address in the caller's memory */
};

/* Sorts `count` segments by offset. Segments with equal offsets keep their order. `scratch` must
 * have room for `count` segments. The function returns either `segments` or `scratch`, whichever
 * holds the sorted result. */
struct arx_segment *arx_segments_sort(struct arx_segment *segments, struct arx_segment *scratch,
                                      size_t count);

enum arx_overlap { ARX_DISJOINT, ARX_DUPLICATES, ARX_PARTIAL_OVERLAP };

/* Finds out how sorted segments of `bytes` bytes each overlap. Returns ARX_PARTIAL_OVERLAP if any
 * two segments overlap partly. Otherwise returns ARX_DUPLICATES if any two have the same offset,
 * and ARX_DISJOINT if none do. */
enum arx_overlap arx_segments_overlap(const struct arx_segment *sorted, size_t count, size_t bytes);
