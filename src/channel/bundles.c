#include "channel/bundles.h"

#include <stdlib.h>

#define MAX_BUNDLES 33 /* the last to open sends the oldest away */
#define MAX_SEGMENTS 2048

/* Beyond this, a message of its own costs little more than its bytes. */
#define LARGEST_SEGMENT (2 * ARX_KIB)

/* Transfers of one kind and length in one region. */
struct bundle {
    enum arx_op op;
    struct arx_saved_scale scale;
    struct arx_region region;
    bool has_values;
    size_t bytes, count;
    void *remote[MAX_SEGMENTS];
    void *local[MAX_SEGMENTS];
    long values[MAX_SEGMENTS]; /* the data of by-value puts */
};

struct arx_bundles {
    atomic_int open; /* this many of `all` are in use, oldest first */
    struct bundle *all[MAX_BUNDLES];
};

struct arx_bundles *arx_bundles_create(void)
{
    return arx_new(1, sizeof(struct arx_bundles));
}

void arx_bundles_destroy(struct arx_bundles *bundles)
{
    for (int i = 0; i < MAX_BUNDLES; i++)
        free(bundles->all[i]);
    free(bundles);
}

bool arx_bundles_are_open(const struct arx_bundles *bundles)
{
    return atomic_load_explicit(&bundles->open, memory_order_acquire) > 0;
}

struct arx_move arx_bundle_move(struct arx_bundles *bundles, int position,
                                struct arx_segment_list *list)
{
    const struct bundle *bundle = bundles->all[position];

    *list = (struct arx_segment_list){bundle->remote, bundle->local, bundle->count, bundle->bytes};
    return (struct arx_move){.op = bundle->op,
                             .scale = arx_scale_restore(&bundle->scale),
                             .region = &bundle->region,
                             .reach = arx_reach_of_row(bundle->region.size),
                             .list = list,
                             .is_by_value = bundle->has_values,
                             .is_unordered = true};
}

void arx_bundle_close(struct arx_bundles *bundles, int position)
{
    struct bundle *bundle = bundles->all[position];
    const int last = bundles->open - 1;

    for (; position < last; position++)
        bundles->all[position] = bundles->all[position + 1];
    bundles->all[last] = bundle;
    atomic_store_explicit(&bundles->open, last, memory_order_release);
}

int arx_bundles_find(const struct arx_bundles *bundles, struct arx_ranks ranks)
{
    int position = bundles->open - 1;

    while (position >= 0 && !arx_ranks_include(ranks, bundles->all[position]->region.proc))
        position--;
    return position;
}

static bool matches(const struct bundle *bundle, const struct arx_move *move)
{
    return bundle->region.proc == move->region->proc && bundle->op == move->op &&
           bundle->region.allocation == move->region->allocation &&
           bundle->bytes == move->shape->bytes &&
           (move->op != ARX_ACC || (bundle->scale.type == move->scale.type &&
                                    memcmp(bundle->scale.factor, move->scale.factor,
                                           arx_type_size(move->scale.type)) == 0));
}

static int open_bundle(struct arx_bundles *bundles, const struct arx_move *move)
{
    const int position = bundles->open;
    if (bundles->all[position] == NULL)
        bundles->all[position] = arx_new(1, sizeof(struct bundle));
    struct bundle *bundle = bundles->all[position];

    bundle->op = move->op;
    bundle->scale = arx_scale_save(move->scale);
    bundle->region = *move->region;
    bundle->has_values = false;
    bundle->bytes = move->shape->bytes;
    bundle->count = 0;
    atomic_store_explicit(&bundles->open, position + 1, memory_order_release);
    return position;
}

bool arx_bundles_take(const struct arx_move *move)
{
    return move->shape != NULL && move->shape->levels == 0 && move->shape->bytes <= LARGEST_SEGMENT;
}

int arx_bundles_add(struct arx_bundles *bundles, const struct arx_move *move)
{
    int position = bundles->open - 1;

    while (position >= 0 && !matches(bundles->all[position], move))
        position--;
    if (position < 0)
        position = open_bundle(bundles, move);
    struct bundle *bundle = bundles->all[position];
    const size_t i = bundle->count++;

    bundle->remote[i] = (void *)(bundle->region.base + move->offset);
    bundle->local[i] =
        move->is_by_value ? memcpy(&bundle->values[i], move->local, bundle->bytes) : move->local;
    bundle->has_values |= move->is_by_value;
    return bundle->count == MAX_SEGMENTS ? position : bundles->open == MAX_BUNDLES ? 0 : -1;
}
