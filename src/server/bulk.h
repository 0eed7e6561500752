/* A server's bulk requests. Each may stall until its caller next enters MPI, so each moves on by
 * itself, and absent callers cannot take the buffers of those that wait. */
#pragma once

#include "base/lists.h"
#include "channel/staging.h"
#include "server/execute.h"
#include "server/underway.h"

/* All zeros but `comm` is empty. */
struct arx_bulk {
    MPI_Comm comm;
    struct arx_underway jobs;
    ARX_FIFO(struct arx_bulk_job) queue; /* of waiting callers, for a buffer; then there are jobs */
    struct arx_bulk_job *free_jobs;
    struct arx_staging staging;
    size_t buffered[ARX_ATTENTIONS]; /* in bytes */
};

void arx_bulk_accept(struct arx_bulk *bulk, struct arx_server_state *state,
                     struct arx_request request);

/* Returns whether any job moved on. */
bool arx_bulk_poll(struct arx_bulk *bulk, struct arx_server_state *state);

/* Needs no job left. */
void arx_bulk_free(struct arx_bulk *bulk);
