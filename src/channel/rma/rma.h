/* The RMA channel carries out transfers with MPI's one-sided calls.
 *
 * In a job without servers, a mode called *pure RMA*, the channel carries every operation that is
 * not done by loads and stores. MPI does not order operations, so the channel puts a flush between
 * two operations wherever ARMCI promises an order. A flush may have to wait for the target, so a
 * non-blocking operation that must follow a flush is queued until the program waits for it.
 *
 * In a job with servers, the channel carries only the puts and gets that the network completes
 * without the target's help. A put then counts as complete locally only once it has reached the
 * target.
 *
 * The calling thread must hold the router's lock (channel/router.h), unless a function's comment
 * says otherwise. */
#pragma once

#include "channel/transfer.h"

struct arx_rma;

/* Creates the channel. `last_call_id` points to the router's counter of calls, which the channel
 * increments to get a call id for each aggregate batch that it sends. */
struct arx_rma *arx_rma_create(bool is_hardware, bool has_servers, arx_call_id *last_call_id);
/* Every operation must have been flushed before the channel is destroyed. */
void arx_rma_destroy(struct arx_rma *rma);

/* Returns whether the network can complete this transfer without the target's help. The router asks
 * this only in a job with servers, and sends the transfer to the server if the answer is no. */
bool arx_rma_hardware_can_complete(struct arx_rma *rma, const struct arx_transfer *transfer);

/* These calls start and stop the connection warm-up, which opens the RMA connection to each target
 * in the background (see warm_up.h). Both calls are collective. Between them, the targets may be
 * outside MPI. */
void arx_rma_start_warm_up(struct arx_rma *rma, const struct arx_allocation *allocation);
void arx_rma_stop_warm_up(struct arx_rma *rma);

/* Reads one byte from every other member of the window. On some MPIs the first operation on each
 * target waits for that target, so this call makes the first operations while all members are
 * inside MPI. This call is collective over the window, and does not need the router's lock. */
void arx_rma_connect_to_members(const struct arx_window *window);

/* Cuts a transfer into MPI operations, and issues or queues them. This function waits only if too
 * much work is pending, or if a blocking transfer must follow a flush. */
void arx_rma_start(struct arx_rma *rma, const struct arx_transfer *transfer);

/* Adds a small contiguous transfer to a batch, which is later sent as one vector transfer. Returns
 * false, and does nothing, if the transfer is too long or not contiguous. */
bool arx_rma_aggregate(struct arx_rma *rma, const struct arx_transfer *transfer);
void arx_rma_send_batches(struct arx_rma *rma, struct arx_ranks ranks);

/* Returns a call id that is at least as high as the id of every batch that has been sent to any of
 * `ranks`. */
arx_call_id arx_rma_last_batch_call_id(const struct arx_rma *rma, struct arx_ranks ranks);

/* Returns whether any write to `proc` has completed locally but has not been flushed. If there is
 * no such write, loads and stores on the memory of `proc` may bypass this channel. This function
 * does not need the router's lock. */
bool arx_rma_has_unflushed_writes(const struct arx_rma *rma, int proc);

/* Returns whether a transfer by loads and stores could overtake an earlier RMA write to the same
 * rank, and so must wait for a flush. */
bool arx_rma_must_follow_flush(const struct arx_rma *rma, const struct arx_transfer *transfer);

/* Queues a transfer by load and store for which arx_rma_must_follow_flush is true. The transfer is
 * carried out after the flush. */
void arx_rma_queue_direct(struct arx_rma *rma, const struct arx_transfer *transfer);

/* Completes a blocking call locally. */
void arx_rma_finish_call(struct arx_rma *rma, enum arx_op op, int proc, arx_call_id call_id);

/* Completes the calls to `ranks` up to `call_id` locally, and returns true. If `may_wait` is false
 * and a target has yet to answer, the function returns false instead of waiting. If `has_writes` is
 * true, later operations will be ordered after the writes among those calls. */
bool arx_rma_complete(struct arx_rma *rma, struct arx_ranks ranks, arx_call_id call_id,
                      bool may_wait, bool has_writes);

/* Completes all issued and queued operations on `ranks` at their targets. */
void arx_rma_flush(struct arx_rma *rma, struct arx_ranks ranks);

/* Returns whether the calls up to `call_id` are complete: at their targets if `is_fence` is true,
 * and otherwise locally. The function flushes only targets that have just answered a one-byte get,
 * so it is unlikely to block. */
bool arx_rma_test(struct arx_rma *rma, struct arx_ranks ranks, arx_call_id call_id, bool is_fence);

/* Looks for targets that have queued operations and can be flushed without blocking. Flushes those
 * targets, and issues the operations that were waiting for the flush. */
void arx_rma_advance(struct arx_rma *rma);

/* Returns whether any operation may be pending at one of `ranks`. A result of false is certain, but
 * a result of true may be due to other ranks. */
bool arx_rma_has_pending(const struct arx_rma *rma, struct arx_ranks ranks);
