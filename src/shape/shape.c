#include "shape/shape.h"

#include <stdlib.h>

static size_t absolute_stride(const struct arx_shape *shape, enum arx_side side, int level)
{
    return (size_t)labs(shape->stride[side][level]);
}

bool arx_shape_may_overlap(const struct arx_shape *shape, enum arx_side side)
{
    /* Rows cannot overlap if, for each level, the stride is at least the number of bytes that all
     * levels with shorter strides span together. Every pair of levels is compared, because the
     * caller may have listed the levels in any order. */
    for (int level = 1; level <= shape->levels; level++) {
        const size_t distance = absolute_stride(shape, side, level);
        size_t spanned = shape->count[0];

        for (int other = 1; other <= shape->levels; other++)
            if (other != level && absolute_stride(shape, side, other) <= distance)
                spanned += absolute_stride(shape, side, other) * (shape->count[other] - 1);
        if (spanned > distance)
            return true;
    }
    return false;
}

bool arx_shape_is_regular(const struct arx_shape *shape, enum arx_side side)
{
    for (int level = 1; level <= shape->levels; level++)
        if (shape->stride[side][level] <= 0)
            return false;
    return !arx_shape_may_overlap(shape, side);
}

bool arx_shape_is_dense(const struct arx_shape *shape, enum arx_side side)
{
    size_t packed_stride = shape->count[0];

    for (int level = 1; level <= shape->levels; packed_stride *= shape->count[level++])
        if (shape->stride[side][level] != (ptrdiff_t)packed_stride)
            return false;
    return true;
}

void arx_shape_pack_side(struct arx_shape *shape, enum arx_side side)
{
    size_t packed_stride = shape->count[0];

    for (int level = 1; level <= shape->levels; packed_stride *= shape->count[level++])
        shape->stride[side][level] = (ptrdiff_t)packed_stride;
}

struct arx_walk arx_walk_start_bounded(const struct arx_shape *shape, size_t limit)
{
    size_t element_bytes = 1;
    int level = 0;

    while (level < shape->levels && element_bytes * shape->count[level] <= limit)
        element_bytes *= shape->count[level++];
    return arx_walk_start(shape, level, limit / element_bytes);
}

void arx_walk_piece(const struct arx_walk *walk, struct arx_shape *piece)
{
    const struct arx_shape *shape = walk->shape;
    const int top = walk->level;
    const size_t elements = arx_min(walk->step, shape->count[top] - walk->index[top]);

    arx_shape_set_row(piece, top == 0 ? elements : shape->count[0]);
    for (int level = 1; level <= top; level++)
        arx_shape_repeat(piece, level == top ? elements : shape->count[level],
                         shape->stride[ARX_SRC][level], shape->stride[ARX_DST][level]);
}
