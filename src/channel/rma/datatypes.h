/* This module builds the MPI datatypes for strided and vector transfers. The datatype for one side
 * of a strided transfer is committed once and then cached, because programs repeat a few shapes
 * many times. */
#pragma once

#include "procs/mpi_calls.h"
#include "shape/cache.h"
#include "shape/scale.h"

/* The predefined MPI type from which a transfer's datatypes are built. For an accumulate it is the
 * element's type, or the type of the real and imaginary parts of a complex element. For a put or a
 * get it is normally MPI_BYTE. */
struct arx_element {
    MPI_Datatype type;
    unsigned size; /* in bytes */
    unsigned kind; /* a number that identifies the type in the keys of the datatype cache */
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

/* Returns the element for untyped data. Its kind is ARX_TYPE_COUNT, which differs from the type of
 * every accumulate. */
static inline struct arx_element arx_byte_element(void)
{
    return (struct arx_element){MPI_BYTE, 1, ARX_TYPE_COUNT};
}

static inline struct arx_layout arx_layout_of_row(size_t bytes, struct arx_element element)
{
    return (struct arx_layout){(int)(bytes / element.size), element.type};
}

/* Returns the count and datatype for one side of a strided shape. On that side the strides must be
 * positive, the rows must not overlap, and the data must be less than 2 GiB. The cache owns the
 * datatype. It never evicts the two datatypes that were used last, so the source and the
 * destination of one operation can be looked up one after the other. */
struct arx_layout arx_layout_of(struct arx_datatypes *datatypes, const struct arx_shape *shape,
                                enum arx_side side, struct arx_element element);

/* Returns a committed indexed datatype for `blocks`. The caller must free the datatype. As a side
 * effect, the lengths in `blocks` are converted from bytes to elements. */
struct arx_layout arx_layout_of_blocks(struct arx_blocks *blocks, struct arx_element element);

void arx_datatypes_free(struct arx_datatypes *datatypes);
