/* A set of a server's unfinished MPI sends and receives, each with the record that it belongs to.
 *
 * Callers that have gone off to compute can leave any number of them stalled. So that a poll costs
 * the same however many there are, it tests only the newest few, and a few of the others in turn.
 */
#pragma once

#include "procs/mpi_calls.h"

#define ARX_PENDING_BATCH 16
#define ARX_PENDING_MOST_FINISHED (2 * ARX_PENDING_BATCH)

/* A zeroed struct is an empty set. */
struct arx_pending {
    MPI_Request *requests; /* new ones are added at the end */
    void **owners;
    size_t count, capacity;
    size_t turn; /* where the next batch of older requests begins */
};

void arx_pending_add(struct arx_pending *set, MPI_Request request, void *owner);

/* Removes some requests that have finished, stores their owners and statuses, and returns how many
 * there are. */
size_t arx_pending_poll(struct arx_pending *set, void *finished[ARX_PENDING_MOST_FINISHED],
                        MPI_Status statuses[ARX_PENDING_MOST_FINISHED]);

void arx_pending_free(struct arx_pending *set);
