/* This file implements the vector calls, such as ARMCI_PutV. All segments are checked before any
 * data moves. The segments are then passed to the router in *runs*. A run is a series of
 * consecutive segments of one descriptor (armci_giov_t) that lie in the same region, which is one
 * rank's part of one allocation. */
#include "transfer/transfer.h"

#include "base/alloc.h"
#include "profile/record.h"
#include "shape/segments.h"

#include <stdlib.h>

static const struct arx_address_argument read_role = {"an entry of src_ptr_array", false};
static const struct arx_address_argument write_role = {"an entry of dst_ptr_array", true};

/* This struct holds the state of one vector call while its segments are checked and passed to the
 * router. */
struct vector_call {
    struct arx_routed_call call;
    const armci_giov_t *vector, *end;
    struct arx_segment_list
        /* The segments of the current descriptor that have not been passed to the router yet. */
        unrouted;
    bool is_in_one_region;
    size_t segments_taken;
    /* overlaps[i] is true if the destination of the call's segment i overlaps the destination of
     * another segment. The pointer is NULL if the call needs no check for overlaps. */
    bool *overlaps;

    struct arx_region region;
    struct arx_segment_list list;
    struct arx_transfer transfer;
};

static struct arx_segment_list segments_of(const armci_giov_t *vector, enum arx_op op)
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

static struct arx_region find_region(const struct vector_call *state, const void *address,
                                     size_t bytes)
{
    return *arx_region_find(state->call.proc, address, arx_byte_range_of_row(bytes),
                            state->transfer.op == ARX_GET ? &read_role : &write_role);
}

/* Checks the local and remote address of every segment in `list`, and ends the job if one is not
 * valid. Returns the number of region lookups that were needed. */
static size_t check_segments(struct vector_call *state, struct arx_segment_list list)
{
    const struct arx_byte_range reach = arx_byte_range_of_row(list.bytes);
    struct arx_region region = state->region;
    size_t lookups = 0;

    for (size_t i = 0; i < list.count; i++) {
        if (ARX_UNLIKELY(list.local[i] == NULL))
            arx_fail_bad_argument("%s_ptr_array[%zu] is NULL",
                                  state->transfer.op == ARX_GET ? "dst" : "src", i);
        if (ARX_UNLIKELY(!arx_region_covers(&region, list.remote[i], reach))) {
            region = find_region(state, list.remote[i], list.bytes);
            state->call.is_direct &= arx_route_is_direct(&region, state->transfer.op);
            lookups++;
        }
    }
    state->region = region;
    return lookups;
}

/* Moves the leading segments of `state->unrouted` that lie in one region into `state->list`. At
 * most ARX_MAX_SEGMENTS segments are moved. */
static void take_run(struct vector_call *state)
{
    struct arx_segment_list *unrouted = &state->unrouted;
    size_t count = arx_min(unrouted->count, ARX_MAX_SEGMENTS);

    if (!state->is_in_one_region) {
        const size_t max_count = count;

        state->region = find_region(state, unrouted->remote[0], unrouted->bytes);
        count = 1;
        while (count < max_count && arx_region_covers(&state->region, unrouted->remote[count],
                                                      arx_byte_range_of_row(unrouted->bytes)))
            count++;
    }
    state->list =
        (struct arx_segment_list){unrouted->remote, unrouted->local, count, unrouted->bytes};
    unrouted->remote += count;
    unrouted->local += count;
    unrouted->count -= count;
}

/* Returns an array with one flag for each of the call's `total` segments, which says whether the
 * segment's destination overlaps the destination of another segment. The caller frees the array.
 *
 * MPI does not order RMA operations, so segments that may overwrite earlier segments of the same
 * call must wait for a flush. The flags let all other segments avoid that flush. */
static bool *find_overlaps(const struct vector_call *state, size_t total)
{
    struct arx_segment *buffer = arx_new(2 * total, sizeof *buffer);
    size_t *lengths = arx_new(total, sizeof *lengths);
    bool *overlaps = arx_new(total, sizeof *overlaps);
    size_t number = 0;
    size_t end = 0;

    for (const armci_giov_t *vector = state->vector; vector < state->end; vector++)
        for (size_t i = 0, count = segments_of(vector, ARX_PUT).count; i < count; i++, number++) {
            buffer[number] = (struct arx_segment){(uintptr_t)vector->dst_ptr_array[i],
                                                  (char *)&overlaps[number]};
            lengths[number] = (size_t)vector->bytes;
        }
    const struct arx_segment *sorted = arx_segments_sort(buffer, buffer + total, total);

    for (size_t i = 0; i < total; i++) {
        bool *flag = (bool *)sorted[i].local;

        if (i > 0 && sorted[i].offset < end)
            *flag = *(bool *)sorted[i - 1].local = true;
        end = arx_max(end, sorted[i].offset + lengths[flag - overlaps]);
    }
    free(lengths);
    free(buffer);
    return overlaps;
}

static struct arx_transfer *next_run(struct vector_call *state)
{
    while (state->unrouted.count == 0 && state->vector < state->end)
        state->unrouted = segments_of(state->vector++, state->transfer.op);
    if (state->unrouted.count == 0)
        return NULL;
    take_run(state);
    state->transfer.reach = arx_byte_range_of_row(state->region.size);
    state->transfer.overlaps_call =
        state->overlaps != NULL && state->segments_taken > 0 &&
        memchr(&state->overlaps[state->segments_taken], true, state->list.count) != NULL;
    state->segments_taken += state->list.count;
    return &state->transfer;
}

void arx_transfer_vectors(const struct arx_transfer_args *args, const armci_giov_t *vectors,
                          int count)
{
    const double began = arx_profile_begin();
    const bool is_blocking = !args->is_nonblocking;
    struct vector_call state = {
        .call = {.proc = args->proc, .is_direct = true, .handle = args->handle},
        .transfer = {.op = args->op,
                     .region = &state.region,
                     .list = &state.list,
                     .is_blocking = is_blocking}};
    size_t lookups = 0;
    size_t segments = 0;
    size_t total_bytes = 0;

    arx_world_require_rank(args->proc, "proc");
    if (arx_require_size(count, "nv") > 0) {
        arx_require_pointer(vectors, "v");
        state.vector = vectors;
        state.end = vectors + count;
    }
    for (int v = 0; v < count; v++) {
        const struct arx_segment_list list = segments_of(&vectors[v], args->op);

        state.transfer.scale = arx_transfer_scale(args, (int)list.bytes, "bytes");
        lookups += check_segments(&state, list);
        segments += list.count;
        total_bytes += list.count * list.bytes;
    }
    state.is_in_one_region = lookups == 1;
    arx_progress_before_routing(state.call.is_direct, args->proc);
    arx_route_begin(&state.call);
    const bool has_several_runs = count > 1 || lookups > 1 || segments > ARX_MAX_SEGMENTS;

    if (arx_fast_path.is_pure_rma && state.call.id != 0 && has_several_runs)
        state.overlaps = find_overlaps(&state, segments);
    for (struct arx_transfer *transfer; (transfer = next_run(&state)) != NULL;)
        arx_route_next(&state.call, transfer);
    arx_route_end(&state.call, &state.transfer);
    free(state.overlaps);
    arx_profile_end_transfer(args->op, args->proc, total_bytes, began);
}
