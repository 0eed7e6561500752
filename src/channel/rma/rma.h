/* The RMA channel, which carries operations by MPI's one-sided calls.
 *
 * In pure RMA it carries everything that is not a load or a store. MPI orders nothing, so the
 * channel puts a flush between two operations wherever ARMCI promises an order. A flush may have to
 * wait for the target, so a non-blocking operation that needs one is queued until somebody waits
 * for it.
 *
 * Beside servers it carries only the puts and gets that the network completes by itself, and a put
 * is complete locally only once it has landed.
 *
 * Every function needs the router's lock, unless its comment says otherwise. */
#pragma once

#include "channel/transfer.h"

struct arx_rma;

/* Creates the channel, which takes call ids for its aggregate batches from `last_call_id`. */
struct arx_rma *arx_rma_create(bool is_hardware, bool is_beside_servers, arx_call_id *last_call_id);
/* Every operation must have been flushed before the channel is destroyed. */
void arx_rma_destroy(struct arx_rma *rma);

/* Whether the network can complete this transfer without its target's help. Only a job that also
 * has servers asks this. */
bool arx_rma_suits_hardware(struct arx_rma *rma, const struct arx_transfer *transfer);

/* Starting and stopping the connection warm-up (see warm_up.h) are both collective. Between the two
 * calls, targets may be outside MPI. */
void arx_rma_start_warm_up(struct arx_rma *rma, const struct arx_allocation *bytes);
void arx_rma_stop_warm_up(struct arx_rma *rma);

/* Collective, and needs no lock. Reads one byte from every member, for a window in which the first
 * operation on each target waits for that target. */
void arx_rma_touch_members(const struct arx_window *window);

/* Issues or queues the operations of a transfer. It waits only at the limits on pending work, or to
 * make the flush that a blocking transfer must follow. */
void arx_rma_start(struct arx_rma *rma, const struct arx_transfer *transfer);

/* Adds a small contiguous transfer to a batch, which later leaves as one vector transfer. Returns
 * false if the transfer is better sent by itself. */
bool arx_rma_aggregate(struct arx_rma *rma, const struct arx_transfer *transfer);
void arx_rma_send_batches(struct arx_rma *rma, struct arx_ranks ranks);

/* The call id of the last batch that was sent to any of `ranks`. */
arx_call_id arx_rma_last_batch(const struct arx_rma *rma, struct arx_ranks ranks);

/* Whether writes to `proc` have completed locally and have not been flushed. If there are none, a
 * load or store there need not go through the channel. This needs no lock. */
bool arx_rma_has_unflushed_writes(const struct arx_rma *rma, int proc);

/* Whether a transfer by load and store could overtake earlier RMA to the same neighbour. */
bool arx_rma_must_follow_flush(const struct arx_rma *rma, const struct arx_transfer *transfer);

/* Queues a transfer by load and store for which arx_rma_must_follow_flush is true. The transfer is
 * carried out after the flush. */
void arx_rma_queue_direct(struct arx_rma *rma, const struct arx_transfer *transfer);

/* Completes a blocking call locally. */
void arx_rma_finish_call(struct arx_rma *rma, enum arx_op op, int proc, arx_call_id call_id);

/* Completes the calls up to `call_id` locally. If `may_wait` is false and a target has yet to
 * answer, this returns false instead of waiting. If `has_writes` is true, later operations are
 * ordered after those calls. */
bool arx_rma_complete(struct arx_rma *rma, struct arx_ranks ranks, arx_call_id call_id,
                      bool may_wait, bool has_writes);

/* Completes everything at the targets. */
void arx_rma_flush(struct arx_rma *rma, struct arx_ranks ranks);

/* Returns whether the calls up to `call_id` are complete: at their targets if `is_fence`, and
 * otherwise locally. It flushes only targets that have just answered, so it is unlikely to wait. */
bool arx_rma_test(struct arx_rma *rma, struct arx_ranks ranks, arx_call_id call_id, bool is_fence);

/* Issues the queued operations whose flush would not wait. */
void arx_rma_advance(struct arx_rma *rma);

/* Whether anything may be pending at one of `ranks`. */
bool arx_rma_has_pending(const struct arx_rma *rma, struct arx_ranks ranks);
