/* The RMA channel. One thread at a time uses a context; the router's lock sees to that. */
#ifndef ARX_RMA_H
#define ARX_RMA_H

#include "path/move.h"

struct arx_rma;

/* Decided at start-up. */
struct arx_rma_policy {
    bool is_hardware;        /* the network completes plain puts and gets without the target */
    bool orders_accumulates; /* ARMCI_ORDERING=strict */
    bool may_flush_windows;  /* nothing else is pending in them, and no profile wants targets */
    long long strided_method, vector_method;
    arx_wait_observer *observer; /* or NULL */
};

struct arx_rma *arx_rma_create(struct arx_rma_policy policy);

/* Needs everything flushed. */
void arx_rma_destroy(struct arx_rma *rma);

/* Starts a move, or queues what has to follow a flush. It waits only at the limits of flow control.
 * A read-modify-write needs arx_rma_flush before the move dies. */
void arx_rma_move(struct arx_rma *rma, const struct arx_move *move);

/* Whether a move on another channel has to wait for RMA to its target. */
bool arx_rma_must_precede(const struct arx_rma *rma, const struct arx_move *move);

/* Queues such a move, to be done by loads and stores after a flush. */
void arx_rma_queue_direct(struct arx_rma *rma, const struct arx_move *move);

/* Completes locally the calls up to `call_id`. Unless it may wait, it returns false where that
 * needs a target's answer. */
bool arx_rma_complete(struct arx_rma *rma, struct arx_ranks ranks, arx_call_id call_id,
                      bool may_wait);

/* The same for the latest call, but it waits for earlier ones only if that call is pending too. */
void arx_rma_complete_call(struct arx_rma *rma, int proc, arx_call_id call_id);

/* The caller has seen its writes up to `call_id` complete locally, so later operations are ordered
 * after them. `ops` is a set of 1 << op. */
void arx_rma_settle(struct arx_rma *rma, struct arx_ranks ranks, arx_call_id call_id, unsigned ops);

/* Completes everything at the targets. */
void arx_rma_flush(struct arx_rma *rma, struct arx_ranks ranks);

/* Issues queued operations where that needs no waiting. */
void arx_rma_advance(struct arx_rma *rma);

bool arx_rma_has_pending(const struct arx_rma *rma);

/* These two need no lock. A flush clears each only once it has finished. */
bool arx_rma_is_dirty(const struct arx_rma *rma, int proc);
bool arx_rma_has_settled(const struct arx_rma *rma, int proc);

/* Collective. Reads a byte of every member, for a window whose first operation on a target waits
 * for it. */
void arx_rma_touch_members(const struct arx_window *window);

#endif
