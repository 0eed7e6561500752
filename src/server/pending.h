/* A set of a server's unfinished MPI requests. Each request has an `owner`, a pointer that is
 * handed back when the request finishes.
 *
 * Any number of the requests can stall, because the ranks at their other ends may be computing. To
 * keep the cost of a poll constant, each poll tests only one batch of the newest requests and one
 * batch of older requests. The older batches take turns. */
#pragma once

#include "procs/mpi_calls.h"

#define ARX_PENDING_BATCH_SIZE 16
#define ARX_PENDING_MAX_FINISHED (2 * ARX_PENDING_BATCH_SIZE)

/* A zeroed struct is an empty set. */
struct arx_pending {
    MPI_Request *requests; /* new requests are added at the end */
    void **owners;
    size_t count, capacity;
    size_t turn; /* the index at which the next batch of older requests begins */
};

void arx_pending_add(struct arx_pending *set, MPI_Request request, void *owner);

/* Tests some of the requests, and removes those that have finished. Stores their owners in
 * `finished` and their statuses in `statuses`, and returns how many were removed. */
size_t arx_pending_poll(struct arx_pending *set, void *finished[ARX_PENDING_MAX_FINISHED],
                        MPI_Status statuses[ARX_PENDING_MAX_FINISHED]);

void arx_pending_free(struct arx_pending *set);
