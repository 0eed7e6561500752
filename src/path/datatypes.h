/* MPI datatypes for the sides of shapes, committed once and cached. Needs arx_rma_lock. */
#ifndef ARX_DATATYPES_H
#define ARX_DATATYPES_H

#include "procs/mpi_calls.h"
#include "shape/scale.h"
#include "shape/shape.h"

/* What MPI sees data as: the real type of an accumulate, or else bytes. */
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

struct arx_element arx_element_of(enum arx_type type);

static inline struct arx_element arx_element_byte(void)
{
    return (struct arx_element){MPI_BYTE, 1, ARX_TYPES};
}

static inline struct arx_layout arx_layout_of_row(size_t bytes, struct arx_element element)
{
    return (struct arx_layout){(int)(bytes / element.size), element.type};
}

/* Needs a regular side of under 2 GiB. The type stays valid until the next lookup but one. */
struct arx_layout arx_layout_of(const struct arx_shape *shape, enum arx_side side,
                                struct arx_element element);

void arx_datatypes_stop(void);

#endif
