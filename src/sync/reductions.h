/* This module implements the reductions, selections and broadcasts of the armci_msg calls.
 * Operators are given by their ARMCI names, such as "+" or "absmax". These collectives do not
 * complete pending transfers. */
#pragma once

#include "procs/group.h"

enum arx_reduction_type {
    ARX_NUMBER_INT,
    ARX_NUMBER_LONG,
    ARX_NUMBER_LONG_LONG,
    ARX_NUMBER_FLOAT,
    ARX_NUMBER_DOUBLE,
    ARX_NUMBER_TYPE_COUNT
};

/* The ranks that take part in a collective. The armci_msg calls also work before ARMCI_Init and
 * after ARMCI_Finalize, when there is a communicator but no group. */
struct arx_participants {
    /* `comm` is MPI_COMM_NULL if the calling rank takes no part. The call's arguments are still
     * checked. */
    MPI_Comm comm;
    struct arx_group *group;
};

void arx_collective_allreduce(struct arx_participants ranks, void *values, int count,
                              const char *op, enum arx_reduction_type type);

/* Selects one of the participants' records, each of which begins with a key of the given type.
 * Every participant gets the record with the least key if `op` is "min", or with the greatest if
 * `op` is "max". Only records that are passed with `contribute` set are candidates. */
void arx_collective_select(struct arx_participants ranks, void *record, int bytes, const char *op,
                           enum arx_reduction_type type, bool contribute);

/* Copies `data` from `root`, which is a rank in `ranks.comm`, to all other participants. */
void arx_collective_broadcast(struct arx_participants ranks, void *data, int bytes, int root);
