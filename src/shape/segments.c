#include "shape/segments.h"

enum { DIGIT_BITS = 8, RADIX = 1 << DIGIT_BITS };

static void sort_by_digit(const struct arx_segment *from, struct arx_segment *to, size_t count,
                          int shift)
{
    size_t next_position[RADIX + 1] = {0};

    for (size_t i = 0; i < count; i++)
        next_position[(from[i].offset >> shift) % RADIX + 1]++;
    for (size_t digit = 1; digit < RADIX; digit++)
        next_position[digit] += next_position[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next_position[(from[i].offset >> shift) % RADIX]++] = from[i];
}

/* This function is a radix sort that skips the bits which are equal in all offsets. qsort is not
 * used, because it may reorder segments with equal offsets, and would take longer than the transfer
 * itself. */
struct arx_segment *arx_segments_sort(struct arx_segment *segments, struct arx_segment *scratch,
                                      size_t count)
{
    size_t differing_bits = 0;
    bool sorted = true;

    for (size_t i = 1; i < count; i++) {
        differing_bits |= segments[i].offset ^ segments[0].offset;
        sorted &= segments[i - 1].offset <= segments[i].offset;
    }
    while (!sorted && differing_bits != 0) {
        const int shift = __builtin_ctzl(differing_bits);
        struct arx_segment *result = scratch;

        sort_by_digit(segments, result, count, shift);
        scratch = segments;
        segments = result;
        differing_bits &= ~((size_t)(RADIX - 1) << shift);
    }
    return segments;
}

enum arx_overlap arx_segments_overlap(const struct arx_segment *sorted, size_t count, size_t bytes)
{
    enum arx_overlap overlap = ARX_DISJOINT;

    for (size_t i = 1; i < count; i++) {
        const size_t distance = sorted[i].offset - sorted[i - 1].offset;

        if (distance == 0)
            overlap = ARX_DUPLICATES;
        else if (distance < bytes)
            return ARX_PARTIAL_OVERLAP;
    }
    return overlap;
}
