/* A server's bulk requests.
 *
 * A large message cannot finish while its sender is computing, so each bulk request moves on by
 * itself and the server never waits for one. Most need a buffer, and buffer space is limited. It is
 * kept apart for each wait state, so that callers who compute cannot block callers who wait. A
 * request that finds no space is parked until there is some. */
#pragma once

#include "base/lists.h"
#include "channel/staging.h"
#include "server/execute.h"
#include "server/pending.h"

#include <sys/queue.h>

LIST_HEAD(arx_bulk_jobs, arx_bulk_job);

struct arx_bulk {
    MPI_Comm comm;
    struct arx_pending running;
    size_t buffered[ARX_WAIT_STATES];                   /* in bytes */
    TAILQ_HEAD(, arx_bulk_job) parked[ARX_WAIT_STATES]; /* oldest first */
    struct arx_bulk_jobs *parked_by_caller;
    size_t parked_count;
    struct arx_bulk_job *free_jobs;
    struct arx_staging staging;
};

/* `comm` carries the data and the replies. */
void arx_bulk_init(struct arx_bulk *bulk, MPI_Comm comm, int callers);
/* Every bulk request must have finished. */
void arx_bulk_free(struct arx_bulk *bulk);

void arx_bulk_accept(struct arx_bulk *bulk, struct arx_server_state *state,
                     struct arx_request request);

/* The caller's parked requests up to `last_sequence` now compete for the buffers of `wait_state`.
 */
void arx_bulk_expedite(struct arx_bulk *bulk, int caller, unsigned last_sequence,
                       enum arx_wait_state wait_state);

/* Advances the bulk requests, and returns whether any made progress. A poll has work to do only if
 * `running` is not empty. */
bool arx_bulk_poll(struct arx_bulk *bulk, struct arx_server_state *state);
