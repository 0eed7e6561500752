/* A *shape* describes the layout of a strided transfer on its two *sides*, the source and the
 * destination. This module checks the program's counts and strides, reduces them to as few levels
 * as possible, and iterates over the resulting shape in pieces. */
#pragma once

#include "base/fail.h"

#define ARX_MAX_LEVELS 8

enum arx_side { ARX_SRC, ARX_DST };

/* Level 0 of a shape is a contiguous row of count[0] bytes. Each level i from 1 to `levels` repeats
 * the level below it count[i] times, at intervals of stride[side][i] bytes. stride[side][0] is
 * always 1, and the entries above `levels` are undefined. `bytes` is the total size of the data. */
struct arx_shape {
    int levels;
    size_t bytes;
    size_t count[ARX_MAX_LEVELS + 1];
    ptrdiff_t stride[2][ARX_MAX_LEVELS + 1];
};

/* The range of bytes that a transfer touches at its source or its destination, which is also called
 * the transfer's *reach*. The range runs from offset `low` up to, but not including, offset `high`,
 * relative to the start of the first row. `low` is negative if a stride is negative. */
struct arx_byte_range {
    ptrdiff_t low, high;
};

ARX_INLINE struct arx_byte_range arx_byte_range_of_row(size_t bytes)
{
    return (struct arx_byte_range){0, (ptrdiff_t)bytes};
}

ARX_INLINE void arx_shape_set_row(struct arx_shape *shape, size_t bytes)
{
    shape->levels = 0;
    shape->bytes = shape->count[0] = bytes;
    shape->stride[ARX_SRC][0] = shape->stride[ARX_DST][0] = 1;
}

/* Adds an outermost level that repeats the whole shape `count` times. No new level is needed in two
 * cases: if `count` is 1, or if the repetitions continue the current outermost level without a gap
 * on both sides. In the second case, the count of that level is multiplied instead. */
ARX_INLINE void arx_shape_repeat(struct arx_shape *shape, size_t count, ptrdiff_t src_stride,
                                 ptrdiff_t dst_stride)
{
    const int top = shape->levels;
    const ptrdiff_t top_count = (ptrdiff_t)shape->count[top];
    ptrdiff_t bytes;

    if (ARX_UNLIKELY(__builtin_mul_overflow(shape->bytes, count, &bytes)))
        arx_fail("the product of count[] overflows 63 bits");
    shape->bytes = (size_t)bytes;
    if (count == 1)
        return;
    if (src_stride == shape->stride[ARX_SRC][top] * top_count &&
        dst_stride == shape->stride[ARX_DST][top] * top_count) {
        shape->count[top] *= count;
        return;
    }
    shape->levels = top + 1;
    shape->count[top + 1] = count;
    shape->stride[ARX_SRC][top + 1] = src_stride;
    shape->stride[ARX_DST][top + 1] = dst_stride;
}

/* Builds a shape from the arguments of a strided call, and ends the job if the arguments are not
 * valid. If the arguments describe no data, `shape->bytes` is 0. */
ARX_INLINE void arx_shape_from_arguments(struct arx_shape *shape, const int *src_stride,
                                         const int *dst_stride, const int *count, int levels)
{
    if (ARX_UNLIKELY(levels < 0 || levels > ARX_MAX_LEVELS))
        arx_fail("levels is %d, but must be 0 to %d", levels, ARX_MAX_LEVELS);
    arx_require_pointer(count, "count");
    arx_shape_set_row(shape, arx_require_size(count[0], "count[0]"));
    for (int level = 1; level <= levels; level++) {
        arx_require_pointer(src_stride, "src_stride");
        arx_require_pointer(dst_stride, "dst_stride");
        if (ARX_UNLIKELY(count[level] < 0))
            arx_fail("count[%d] is %d, but cannot be negative", level, count[level]);
        arx_shape_repeat(shape, (size_t)count[level], src_stride[level - 1], dst_stride[level - 1]);
    }
}

/* Returns the range of bytes that one side of the shape touches. The shape must not be empty. */
ARX_INLINE struct arx_byte_range arx_shape_byte_range(const struct arx_shape *shape,
                                                      enum arx_side side)
{
    struct arx_byte_range reach = arx_byte_range_of_row(shape->count[0]);
    bool overflow = false;

    for (int level = 1; level <= shape->levels; level++) {
        /* The product of two ints fits in 64 bits; only the sum can overflow. */
        const ptrdiff_t span = shape->stride[side][level] * (ptrdiff_t)(shape->count[level] - 1);

        if (span < 0)
            overflow |= __builtin_add_overflow(reach.low, span, &reach.low);
        else
            overflow |= __builtin_add_overflow(reach.high, span, &reach.high);
    }
    if (ARX_UNLIKELY(overflow))
        arx_fail("the strides times count[] overflow 63 bits");
    return reach;
}

/* Returns whether two rows on one side of the shape may overlap. The test is conservative: false
 * means that no rows overlap, but true does not prove that any do. */
bool arx_shape_may_overlap(const struct arx_shape *shape, enum arx_side side);

/* Returns whether, on the given side of the shape, all strides are positive and no two rows can
 * overlap. */
bool arx_shape_is_regular(const struct arx_shape *shape, enum arx_side side);

/* Returns whether the rows on the given side of the shape follow each other in order and without
 * gaps. */
bool arx_shape_is_dense(const struct arx_shape *shape, enum arx_side side);

/* Changes the strides of one side so that its rows follow each other without gaps, as in a
 * packed buffer. */
void arx_shape_pack_side(struct arx_shape *shape, enum arx_side side);

/* A *walk* iterates over a shape in order, one piece at a time. A piece consists of up to `step`
 * elements of level `level`. An element of level 0 is a byte, an element of level 1 is a row, and
 * so on. offset[side] is the byte offset of the current piece on each side. */
struct arx_walk {
    const struct arx_shape *shape;
    int level;
    size_t step;
    ptrdiff_t offset[2];
    size_t index[ARX_MAX_LEVELS + 1]; /* the current piece's position on each level */
};

static inline struct arx_walk arx_walk_start(const struct arx_shape *shape, int level, size_t step)
{
    return (struct arx_walk){.shape = shape, .level = level, .step = step};
}

/* Starts a walk whose pieces are as large as possible, but at most `limit` bytes. A row that is
 * longer than that is cut at multiples of `limit`. */
struct arx_walk arx_walk_start_bounded(const struct arx_shape *shape, size_t limit);

/* Advances the walk to its next piece. Returns false if there are no more pieces. */
static inline bool arx_walk_next(struct arx_walk *walk)
{
    const struct arx_shape *shape = walk->shape;
    size_t step = walk->step;

    for (int level = walk->level; level <= shape->levels; level++, step = 1) {
        const bool has_more = walk->index[level] + step < shape->count[level];
        const ptrdiff_t distance = has_more ? (ptrdiff_t)step : -(ptrdiff_t)walk->index[level];

        walk->index[level] += (size_t)distance;
        walk->offset[ARX_SRC] += distance * shape->stride[ARX_SRC][level];
        walk->offset[ARX_DST] += distance * shape->stride[ARX_DST][level];
        if (has_more)
            return true;
    }
    return false;
}

/* Stores the shape of the walk's current piece in `*piece`. */
void arx_walk_piece(const struct arx_walk *walk, struct arx_shape *piece);
