/* This module carries out a server's bulk requests, which are the requests whose data travels in a
 * separate, large message.
 *
 * A large message cannot finish while the caller is computing, so each bulk request advances
 * independently and the server never waits for it. Most bulk requests need a buffer, and buffer
 * space is limited. Callers that compute, test and wait each have their own share of the space, so
 * that callers that compute cannot block callers that wait. A request that finds no space is
 * *parked*: it stays in a queue until space is free. */
#pragma once

#include "base/lists.h"
#include "channel/staging.h"
#include "server/execute.h"
#include "server/pending.h"

#include <sys/queue.h>

LIST_HEAD(arx_bulk_jobs, arx_bulk_job);

struct arx_bulk {
    MPI_Comm comm;
    struct arx_pending running; /* the sends and receives of the requests that have started */
    size_t buffered[ARX_WAIT_STATE_COUNT]; /* the bytes of buffer in use, for each wait state */
    /* The requests that are waiting for a buffer, oldest first, for each wait state. */
    TAILQ_HEAD(, arx_bulk_job) parked[ARX_WAIT_STATE_COUNT];
    struct arx_bulk_jobs *parked_by_caller; /* the parked requests again, listed by MPI rank */
    size_t parked_count;
    struct arx_bulk_job *free_jobs;
    struct arx_staging staging;
};

/* `comm` is the communicator for bulk data and replies, and `callers` is its size. */
void arx_bulk_init(struct arx_bulk *bulk, MPI_Comm comm, int callers);
/* Frees the module's memory. Every bulk request must have finished. */
void arx_bulk_free(struct arx_bulk *bulk);

void arx_bulk_accept(struct arx_bulk *bulk, struct arx_command_context *context,
                     struct arx_request request);

/* Raises the wait state of the parked requests from `caller`, up to the sequence number
 * `last_sequence`, to `wait_state`. Then starts the parked requests for which there is buffer
 * space. */
void arx_bulk_expedite(struct arx_bulk *bulk, int caller, unsigned last_sequence,
                       enum arx_wait_state wait_state);

/* Advances the bulk requests, and returns whether any made progress. There is no need to call this
 * function while `bulk->running` is empty. */
bool arx_bulk_poll(struct arx_bulk *bulk, struct arx_command_context *context);
