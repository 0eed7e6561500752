#include "engine/router.h"

#include "base/settings.h"
#include "engine/bundles.h"
#include "engine/profile.h"

#include <assert.h>

struct arx_router arx_router = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A flush or fence clears these only after it has finished. */
static void publish(struct arx_router *router)
{
    const bool has_rma = router->rma != NULL && arx_rma_has_pending(router->rma);
    const bool has_messages = router->client != NULL && arx_client_has_pending(router->client);

    atomic_store_explicit(&router->routes_direct,
                          router->is_profiled || (has_rma && router->uses_mpi_atomics),
                          memory_order_release);
    atomic_store_explicit(&router->has_pending,
                          has_rma || has_messages || arx_bundles_are_open(router->bundles),
                          memory_order_release);
}

void arx_router_start(struct arx_mode mode)
{
    struct arx_router *router = &arx_router;
    arx_wait_observer *observer = arx_settings[ARX_PROFILE] ? arx_profile_attribute : NULL;
    /* Derived datatypes need the target's processor, so with servers RMA takes only plain rows. */
    const struct arx_rma_policy policy = {
        .is_hardware = mode.is_hardware,
        .orders_accumulates = arx_settings[ARX_ORDERING] == ARX_ORDERING_STRICT,
        .may_flush_windows = mode.servers == NULL && observer == NULL,
        .strided_method =
            mode.servers != NULL ? ARX_METHOD_PLAIN : arx_settings[ARX_STRIDED_METHOD],
        .vector_method = arx_settings[ARX_IOV_METHOD],
        .observer = observer};

    router->mode = mode;
    router->is_profiled = observer != NULL;
    router->rma = arx_window_kind_has_rma(mode.kind) ? arx_rma_create(policy) : NULL;
    router->client = mode.servers != NULL ? arx_client_create(mode.servers, observer) : NULL;
    router->uses_mpi_atomics = router->rma != NULL && router->client == NULL;
    router->bundles = arx_bundles_create();
    publish(router);
}

void arx_router_stop(void)
{
    struct arx_router *router = &arx_router;

    assert(!arx_router_has_pending() && router->contacts == NULL);
    arx_bundles_destroy(router->bundles);
    if (router->rma != NULL)
        arx_rma_destroy(router->rma);
    if (router->client != NULL)
        arx_client_destroy(router->client);
    router->rma = NULL;
    router->client = NULL;
}

struct arx_router *arx_router_begin(void)
{
    arx_thread_lock(&arx_router.lock);
    return &arx_router;
}

struct arx_router *arx_router_try_begin(void)
{
    return !arx_threaded || pthread_mutex_trylock(&arx_router.lock) == 0 ? &arx_router : NULL;
}

void arx_router_end(struct arx_router *router)
{
    publish(router);
    arx_thread_unlock(&router->lock);
}

bool arx_router_is_dirty(const struct arx_router *router, int proc)
{
    /* Check the bundles first: another thread only moves work from them to the channels, so none is
     * missed. */
    return arx_bundles_are_open(router->bundles) ||
           (router->rma != NULL && arx_rma_is_dirty(router->rma, proc)) ||
           (router->client != NULL && arx_client_is_dirty(router->client, proc));
}
