#include "shape/shape.h"

#include <stdlib.h>

static size_t distance_of(const struct arx_shape *shape, enum arx_side side, int level)
{
    return (size_t)labs(shape->stride[side][level]);
}

bool arx_shape_may_overlap(const struct arx_shape *shape, enum arx_side side)
{
    /* Rows cannot overlap if the stride of each level is at least the extent of all the levels
     * with shorter strides. The caller may have listed the levels in any order. */
    for (int level = 1; level <= shape->levels; level++) {
        const size_t distance = distance_of(shape, side, level);
        size_t spanned = shape->count[0];

        for (int other = 1; other <= shape->levels; other++)
            if (other != level && distance_of(shape, side, other) <= distance)
                spanned += distance_of(shape, side, other) * (shape->count[other] - 1);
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
    size_t below = shape->count[0];

    for (int level = 1; level <= shape->levels; below *= shape->count[level++])
        if (shape->stride[side][level] != (ptrdiff_t)below)
            return false;
    return true;
}

void arx_shape_pack_side(struct arx_shape *shape, enum arx_side side)
{
    size_t below = shape->count[0];

    for (int level = 1; level <= shape->levels; below *= shape->count[level++])
        shape->stride[side][level] = (ptrdiff_t)below;
}

struct arx_walk arx_walk_start_bounded(const struct arx_shape *shape, size_t limit)
{
    size_t element = 1;
    int level = 0;

    while (level < shape->levels && element * shape->count[level] <= limit)
        element *= shape->count[level++];
    return arx_walk_start(shape, level, limit / element);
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
