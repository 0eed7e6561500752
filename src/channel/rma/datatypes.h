/* MPI datatypes for strided and vector transfers. The type for one side of a strided shape is
 * committed once and then cached, since programs repeat a few shapes many times. */
#pragma once

#include "procs/mpi_calls.h"
#include "shape/cache.h"
#include "shape/scale.h"

/* The basic type that MPI is told the data has. For an accumulate it is the element's type, or
 * that of its parts if it is complex. For a put or a get it is the byte. */
struct arx_element {
    MPI_Datatype type;
    unsigned size;
    unsigned kind; /* tells the types apart in the cache */
};

/* The `count` and `datatype` arguments for one side of an operation. */
struct arx_layout {
    int count;
    MPI_Datatype type;
};

/* The cache of committed datatypes. A zeroed struct is an empty cache. */
struct arx_datatypes {
    struct arx_cache cache;
    MPI_Datatype types[ARX_CACHE_SLOTS];
};

/* The blocks of an indexed datatype: ranges of bytes that do not overlap, in order of address. */
struct arx_blocks {
    int count;
    MPI_Aint *displacements;
    int *lengths;
};

struct arx_element arx_element_of(enum arx_type type);

static inline struct arx_element arx_element_byte(void)
{
    return (struct arx_element){MPI_BYTE, 1, ARX_TYPES};
}

static inline struct arx_layout arx_layout_of_row(size_t bytes, struct arx_element element)
{
    return (struct arx_layout){(int)(bytes / element.size), element.type};
}

/* Returns the count and datatype for one side of a shape. The side must be regular (see
 * arx_shape_is_regular) and hold less than 2 GiB. The cache owns the type. The cache never evicts
 * the two types that were used last, so both sides of one operation can be looked up in turn. */
struct arx_layout arx_layout_of(struct arx_datatypes *datatypes, const struct arx_shape *shape,
                                enum arx_side side, struct arx_element element);

/* Makes a type that the caller must free. It converts the blocks' lengths from bytes to elements
 * in place. */
struct arx_layout arx_layout_of_blocks(struct arx_blocks *blocks, struct arx_element element);

void arx_datatypes_free(struct arx_datatypes *datatypes);
