#include "channel/rma/datatypes.h"

struct arx_element arx_element_of(enum arx_type type)
{
#define MPI_TYPE_OF(name, T, parts, part, mpi_type, ...) mpi_type,
    const MPI_Datatype mpi_types[] = {ARX_EACH_TYPE(MPI_TYPE_OF)};
    const enum arx_type real_type = arx_scale_one(type).type;

    return (struct arx_element){mpi_types[real_type], (unsigned)arx_type_size(real_type),
                                real_type};
}

static MPI_Datatype build_strided_type(const struct arx_shape *shape, enum arx_side side,
                                       struct arx_element element)
{
    struct arx_layout inner_layout = arx_layout_of_row(shape->count[0], element);

    for (int level = 1; level <= shape->levels; level++) {
        MPI_Datatype type;

        ARX_MPI(MPI_Type_create_hvector, (int)shape->count[level], inner_layout.count,
                shape->stride[side][level], inner_layout.type, &type);
        if (level > 1)
            ARX_MPI(MPI_Type_free, &inner_layout.type);
        inner_layout = (struct arx_layout){1, type};
    }
    ARX_MPI(MPI_Type_commit, &inner_layout.type);
    arx_counter_add(ARX_DATATYPE_COMMITS, 1);
    return inner_layout.type;
}

struct arx_layout arx_layout_of(struct arx_datatypes *datatypes, const struct arx_shape *shape,
                                enum arx_side side, struct arx_element element)
{
    MPI_Datatype *types = datatypes->types;
    int slot;

    if (arx_shape_is_dense(shape, side))
        return arx_layout_of_row(shape->bytes, element);
    const enum arx_cache_outcome outcome =
        arx_cache_find(&datatypes->cache, shape, side, element.kind, &slot);
    arx_counter_add(outcome == ARX_CACHE_HIT ? ARX_DATATYPE_HITS : ARX_DATATYPE_MISSES, 1);
    /* Free the evicted datatype. That is safe even if operations are still using it, because MPI
     * keeps it alive for them. */
    if (outcome == ARX_CACHE_EVICTED)
        ARX_MPI(MPI_Type_free, &types[slot]);
    if (outcome != ARX_CACHE_HIT)
        types[slot] = build_strided_type(shape, side, element);
    return (struct arx_layout){1, types[slot]};
}

struct arx_layout arx_layout_of_blocks(struct arx_blocks *blocks, struct arx_element element)
{
    struct arx_layout layout = {.count = 1};
    bool has_equal_lengths = true;

    for (int block = 0; block < blocks->count; block++) {
        blocks->lengths[block] /= (int)element.size;
        has_equal_lengths &= blocks->lengths[block] == blocks->lengths[0];
    }
    if (has_equal_lengths)
        ARX_MPI(MPI_Type_create_hindexed_block, blocks->count, blocks->lengths[0],
                blocks->displacements, element.type, &layout.type);
    else
        ARX_MPI(MPI_Type_create_hindexed, blocks->count, blocks->lengths, blocks->displacements,
                element.type, &layout.type);
    ARX_MPI(MPI_Type_commit, &layout.type);
    arx_counter_add(ARX_DATATYPE_COMMITS, 1);
    return layout;
}

void arx_datatypes_free(struct arx_datatypes *datatypes)
{
    for (int slot = 0; slot < datatypes->cache.used; slot++)
        ARX_MPI(MPI_Type_free, &datatypes->types[slot]);
}
