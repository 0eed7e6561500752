/* Reductions, selections and broadcasts as the armci_msg calls define them, with ARMCI's names for
 * the operators. None of them completes transfers. */
#pragma once

#include "procs/group.h"

enum arx_number {
    ARX_NUMBER_INT,
    ARX_NUMBER_LONG,
    ARX_NUMBER_LONG_LONG,
    ARX_NUMBER_FLOAT,
    ARX_NUMBER_DOUBLE,
    ARX_NUMBERS
};

/* The ranks that take part in a collective. The armci_msg calls also work before ARMCI_Init and
 * after ARMCI_Finalize, when there is a communicator but no group. */
struct arx_participants {
    MPI_Comm comm; /* MPI_COMM_NULL if the caller takes no part; its arguments are still checked */
    struct arx_group *group;
};

void arx_collective_combine(struct arx_participants ranks, void *values, int count, const char *op,
                            enum arx_number type);

/* Gives every participant the record whose leading key is the least or the greatest. */
void arx_collective_select(struct arx_participants ranks, void *record, int bytes, const char *op,
                           enum arx_number type, bool contribute);

/* `root` is a rank among the participants. */
void arx_collective_broadcast(struct arx_participants ranks, void *data, int bytes, int root);
