#include "path/datatypes.h"

#include "shape/cache.h"

static struct arx_cache cache;
static MPI_Datatype types[ARX_CACHE_SLOTS];

struct arx_element arx_element_of(enum arx_type type)
{
    const MPI_Datatype reals[] = {[ARX_INT] = MPI_INT,
                                  [ARX_LONG] = MPI_LONG,
                                  [ARX_FLOAT] = MPI_FLOAT,
                                  [ARX_DOUBLE] = MPI_DOUBLE};
    const enum arx_type real = arx_scale_one(type).type;

    return (struct arx_element){reals[real], (unsigned)arx_type_size(real), real};
}

static MPI_Datatype build(const struct arx_shape *shape, enum arx_side side,
                          struct arx_element element)
{
    struct arx_layout below = arx_layout_of_row(shape->count[0], element);

    for (int level = 1; level <= shape->levels; level++) {
        MPI_Datatype type;

        ARX_MPI(MPI_Type_create_hvector, (int)shape->count[level], below.count,
                shape->stride[side][level], below.type, &type);
        if (level > 1)
            ARX_MPI(MPI_Type_free, &below.type);
        below = (struct arx_layout){1, type};
    }
    ARX_MPI(MPI_Type_commit, &below.type);
    arx_counter_add(ARX_DATATYPE_COMMITS, 1);
    return below.type;
}

struct arx_layout arx_layout_of(const struct arx_shape *shape, enum arx_side side,
                                struct arx_element element)
{
    int slot;

    if (arx_shape_is_dense(shape, side))
        return arx_layout_of_row(shape->bytes, element);
    const enum arx_cache_outcome outcome = arx_cache_find(&cache, shape, side, element.kind, &slot);
    arx_counter_add(outcome == ARX_CACHE_HIT ? ARX_DATATYPE_HITS : ARX_DATATYPE_MISSES, 1);
    /* MPI keeps a freed type alive for the operations that are still using it. */
    if (outcome == ARX_CACHE_EVICTED)
        ARX_MPI(MPI_Type_free, &types[slot]);
    if (outcome != ARX_CACHE_HIT)
        types[slot] = build(shape, side, element);
    return (struct arx_layout){1, types[slot]};
}

void arx_datatypes_stop(void)
{
    for (int slot = 0; slot < cache.used; slot++)
        ARX_MPI(MPI_Type_free, &types[slot]);
    memset(&cache, 0, sizeof cache);
}
