#include "shape/segments.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static void sort_by_digit(const struct arx_segment *from, struct arx_segment *to, size_t count,
                          int shift)
{
    size_t next[DIGITS + 1] = {0};

    for (size_t i = 0; i < count; i++)
        next[(from[i].offset >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next[(from[i].offset >> shift) % DIGITS]++] = from[i];
}

/* This is a radix sort on only those bits in which the offsets differ. qsort would not keep
 * equal offsets in their order, and would take longer than the transfer itself. */
struct arx_segment *arx_segments_sort(struct arx_segment *segments, struct arx_segment *scratch,
                                      size_t count)
{
    size_t differing = 0;
    bool sorted = true;

    for (size_t i = 1; i < count; i++) {
        differing |= segments[i].offset ^ segments[0].offset;
        sorted &= segments[i - 1].offset <= segments[i].offset;
    }
    while (!sorted && differing != 0) {
        const int shift = __builtin_ctzl(differing);
        struct arx_segment *result = scratch;

        sort_by_digit(segments, result, count, shift);
        scratch = segments;
        segments = result;
        differing &= ~((size_t)(DIGITS - 1) << shift);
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
