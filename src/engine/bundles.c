#include "engine/bundles.h"

#include "engine/route.h"

#include <stdlib.h>

#define MOST_BUNDLES 32
#define MOST_SEGMENTS 2048

/* Beyond this, a message of its own costs little more than its bytes. */
#define LARGEST_SEGMENT (2 * ARX_KIB)

/* Transfers of one kind and length in one place. */
struct bundle {
    enum arx_op op;
    struct arx_saved_scale scale;
    struct arx_place place;
    bool has_values;
    size_t bytes, count;
    void *remote[MOST_SEGMENTS];
    void *local[MOST_SEGMENTS];
    long values[MOST_SEGMENTS]; /* the data of by-value puts */
};

struct arx_bundles {
    atomic_int open; /* this many of `all` are in use, oldest first */
    struct bundle *all[MOST_BUNDLES];
};

struct arx_bundles *arx_bundles_create(void)
{
    return arx_new(1, sizeof(struct arx_bundles));
}

void arx_bundles_destroy(struct arx_bundles *bundles)
{
    for (int i = 0; i < MOST_BUNDLES; i++)
        free(bundles->all[i]);
    free(bundles);
}

bool arx_bundles_are_open(const struct arx_bundles *bundles)
{
    return atomic_load_explicit(&bundles->open, memory_order_acquire) > 0;
}

static void send(struct arx_router *router, int position)
{
    struct arx_bundles *bundles = router->bundles;
    struct bundle *bundle = bundles->all[position];
    const struct arx_segment_list list = {bundle->remote, bundle->local, bundle->count,
                                          bundle->bytes};
    const int last = bundles->open - 1;

    arx_route_remotely(router, &(struct arx_move){.op = bundle->op,
                                                  .scale = arx_scale_restore(&bundle->scale),
                                                  .place = &bundle->place,
                                                  .reach = arx_reach_of_row(bundle->place.size),
                                                  .list = &list,
                                                  .call_id = ++router->last_call_id,
                                                  .is_by_value = bundle->has_values,
                                                  .is_unordered = true});
    for (; position < last; position++)
        bundles->all[position] = bundles->all[position + 1];
    bundles->all[last] = bundle;
    atomic_store_explicit(&bundles->open, last, memory_order_release);
}

void arx_bundles_send(struct arx_router *router, struct arx_ranks ranks)
{
    for (int i = router->bundles->open - 1; i >= 0; i--)
        if (arx_ranks_include(ranks, router->bundles->all[i]->place.proc))
            send(router, i);
}

static bool matches(const struct bundle *bundle, const struct arx_move *move)
{
    return bundle->place.proc == move->place->proc && bundle->op == move->op &&
           bundle->place.allocation == move->place->allocation &&
           bundle->bytes == move->shape->bytes &&
           (move->op != ARX_ACC || (bundle->scale.type == move->scale.type &&
                                    memcmp(bundle->scale.factor, move->scale.factor,
                                           arx_type_size(move->scale.type)) == 0));
}

static int open_bundle(struct arx_router *router, const struct arx_move *move)
{
    struct arx_bundles *bundles = router->bundles;

    if (bundles->open == MOST_BUNDLES)
        send(router, 0);
    const int position = bundles->open;
    if (bundles->all[position] == NULL)
        bundles->all[position] = arx_new(1, sizeof(struct bundle));
    struct bundle *bundle = bundles->all[position];

    bundle->op = move->op;
    bundle->scale = arx_scale_save(move->scale);
    bundle->place = *move->place;
    bundle->has_values = false;
    bundle->bytes = move->shape->bytes;
    bundle->count = 0;
    atomic_store_explicit(&bundles->open, position + 1, memory_order_release);
    return position;
}

bool arx_bundles_add(struct arx_router *router, const struct arx_move *move)
{
    int position = router->bundles->open - 1;

    if (move->shape == NULL || move->shape->levels > 0 || move->shape->bytes > LARGEST_SEGMENT)
        return false;
    while (position >= 0 && !matches(router->bundles->all[position], move))
        position--;
    if (position < 0)
        position = open_bundle(router, move);
    struct bundle *bundle = router->bundles->all[position];
    const size_t i = bundle->count++;

    bundle->remote[i] = (void *)(bundle->place.base + move->offset);
    bundle->local[i] =
        move->is_by_value ? memcpy(&bundle->values[i], move->local, bundle->bytes) : move->local;
    bundle->has_values |= move->is_by_value;
    if (bundle->count == MOST_SEGMENTS)
        send(router, position);
    return true;
}
