/* Vector transfers: checked whole, then routed a run of segments at a time. */
#include "transfer/transfer.h"

#include "profile/record.h"

static const struct arx_role read_role = {"an entry of src_ptr_array", false};
static const struct arx_role write_role = {"an entry of dst_ptr_array", true};

/* Addresses in [low, high). */
struct cover {
    uintptr_t low, high;
};

/* Where a call has got to. */
struct vector_call {
    struct arx_routed_call call;
    const armci_giov_t *vector, *end;
    struct arx_segment_list rest; /* of the current descriptor */
    bool is_in_one_region;
    struct cover written;

    struct arx_region region;
    struct arx_segment_list list;
    struct arx_move move;
};

static struct arx_segment_list list_of(const armci_giov_t *vector, enum arx_op op)
{
    const size_t bytes = arx_require_size(vector->bytes, "bytes");
    const size_t count = arx_require_size(vector->ptr_array_len, "ptr_array_len");

    if (bytes == 0 || count == 0)
        return (struct arx_segment_list){.count = 0};
    arx_require_pointer(vector->src_ptr_array, "src_ptr_array");
    arx_require_pointer(vector->dst_ptr_array, "dst_ptr_array");
    if (op == ARX_GET)
        return (struct arx_segment_list){vector->src_ptr_array, vector->dst_ptr_array, count,
                                         bytes};
    return (struct arx_segment_list){vector->dst_ptr_array, vector->src_ptr_array, count, bytes};
}

static struct arx_region find_region(const struct arx_routed_call *call, const void *address,
                                     size_t bytes)
{
    return *arx_region_find(call->proc, address, arx_reach_of_row(bytes),
                            call->op == ARX_GET ? &read_role : &write_role);
}

/* Returns how many times it had to look a region up. */
static size_t check_list(struct vector_call *state, struct arx_segment_list list)
{
    const struct arx_reach reach = arx_reach_of_row(list.bytes);
    struct arx_region region = state->region;
    size_t lookups = 0;

    for (size_t i = 0; i < list.count; i++) {
        if (ARX_UNLIKELY(list.local[i] == NULL))
            arx_refuse("%s_ptr_array[%zu] is NULL", state->call.op == ARX_GET ? "dst" : "src", i);
        if (ARX_UNLIKELY(!arx_region_covers(&region, list.remote[i], reach))) {
            region = find_region(&state->call, list.remote[i], list.bytes);
            state->call.is_direct &= arx_route_is_direct(&region, state->call.op);
            lookups++;
        }
    }
    state->region = region;
    return lookups;
}

/* Takes the leading segments that share a region. */
static void take_run(struct vector_call *state)
{
    struct arx_segment_list *rest = &state->rest;
    size_t count = arx_min(rest->count, ARX_MAX_SEGMENTS);

    if (!state->is_in_one_region) {
        const size_t most = count;

        state->region = find_region(&state->call, rest->remote[0], rest->bytes);
        count = 1;
        while (count < most && arx_region_covers(&state->region, rest->remote[count],
                                                 arx_reach_of_row(rest->bytes)))
            count++;
    }
    state->list = (struct arx_segment_list){rest->remote, rest->local, count, rest->bytes};
    rest->remote += count;
    rest->local += count;
    rest->count -= count;
}

static struct cover cover_of(void *const *addresses, const struct arx_segment_list *list)
{
    struct cover cover = {UINTPTR_MAX, 0};

    for (size_t i = 0; i < list->count; i++) {
        cover.low = arx_min(cover.low, (uintptr_t)addresses[i]);
        cover.high = arx_max(cover.high, (uintptr_t)addresses[i] + list->bytes);
    }
    return cover;
}

/* Whether the run may write where the earlier ones did. */
static bool overlaps_earlier_runs(struct vector_call *state)
{
    const struct arx_segment_list *list = &state->list;
    const struct cover before = state->written;

    if (before.high == 0 && state->rest.count == 0 && state->vector == state->end)
        return false;
    const struct cover run = cover_of(state->call.op == ARX_GET ? list->local : list->remote, list);

    state->written = (struct cover){arx_min(before.low, run.low), arx_max(before.high, run.high)};
    return run.low < before.high && before.low < run.high;
}

static struct arx_move *next_run(struct vector_call *state)
{
    while (state->rest.count == 0 && state->vector < state->end)
        state->rest = list_of(state->vector++, state->call.op);
    if (state->rest.count == 0)
        return NULL;
    take_run(state);
    state->move.reach = arx_reach_of_row(state->region.size);
    state->move.overlaps_call = overlaps_earlier_runs(state);
    return &state->move;
}

void arx_transfer_vectors(const struct arx_transfer *transfer, const armci_giov_t *vectors,
                          int count)
{
    const double began = arx_profile_begin();
    const bool is_blocking = !transfer->is_nonblocking;
    struct vector_call state = {
        .call = {transfer->op, transfer->proc, is_blocking, true, .handle = transfer->handle},
        .written = {UINTPTR_MAX, 0},
        .move = {.op = transfer->op,
                 .region = &state.region,
                 .list = &state.list,
                 .is_blocking = is_blocking}};
    size_t lookups = 0;
    size_t total = 0;

    arx_world_require_rank(transfer->proc, "proc");
    if (arx_require_size(count, "nv") > 0) {
        arx_require_pointer(vectors, "v");
        state.vector = vectors;
        state.end = vectors + count;
    }
    for (int v = 0; v < count; v++) {
        const struct arx_segment_list list = list_of(&vectors[v], transfer->op);

        state.move.scale = arx_transfer_scale(transfer, (int)list.bytes, "bytes");
        lookups += check_list(&state, list);
        total += list.count * list.bytes;
    }
    state.is_in_one_region = lookups == 1;
    arx_progress_before_routing(state.call.is_direct, transfer->proc);
    arx_route_begin(&state.call);
    for (struct arx_move *move; (move = next_run(&state)) != NULL;)
        arx_route_next(&state.call, move);
    arx_route_end(&state.call);
    arx_profile_end_transfer(transfer->op, transfer->proc, total, began);
}
