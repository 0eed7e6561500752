/* The state that the channels share: the policy, the lock, and what is pending. */
#ifndef ARX_ROUTER_H
#define ARX_ROUTER_H

#include "base/locks.h"
#include "path/rma.h"
#include "path/rma_network.h"
#include "server/client.h"

/* How the job runs, as start-up has found. */
struct arx_mode {
    enum arx_window_kind kind;
    struct arx_directory *servers; /* NULL for none */
    bool has_hidden_ranks;
    bool is_hardware; /* the network completes plain puts and gets without the target */
};

struct arx_router {
    /* The fast paths read these three without the lock. Only router.c writes them. */
    bool uses_mpi_atomics;     /* RMA with no servers */
    atomic_bool routes_direct; /* direct moves need routing too: for order, or for the profile */
    atomic_bool has_pending;

    struct arx_mode mode;
    bool is_profiled;

    /* One thread at a time uses the channels, so none can hide another's write behind its fence. */
    pthread_mutex_t lock;
    arx_call_id last_call_id;
    struct arx_rma *rma;           /* NULL without RMA windows */
    struct arx_client *client;     /* NULL without servers */
    struct arx_contacts *contacts; /* NULL until puts and gets may bypass the servers */
    struct arx_bundles *bundles;
};

ARX_EXTERN struct arx_router arx_router;

/* Stopping needs everything fenced. */
void arx_router_start(struct arx_mode mode);
void arx_router_stop(void);

/* Every use of a channel lies between these two. */
struct arx_router *arx_router_begin(void);
void arx_router_end(struct arx_router *router);

/* As arx_router_begin, but NULL if another thread has the channels. */
struct arx_router *arx_router_try_begin(void);

ARX_INLINE bool arx_router_has_pending(void)
{
    return atomic_load_explicit(&arx_router.has_pending, memory_order_acquire);
}

/* Needs no lock. */
bool arx_router_is_dirty(const struct arx_router *router, int proc);

#endif
