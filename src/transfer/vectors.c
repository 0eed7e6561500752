/* This file implements the vector calls, such as ARMCI_PutV. All segments are checked before any
 * data moves. The segments are then passed to the router in *runs*. A run is a series of
 * consecutive segments of one descriptor (armci_giov_t) that lie in the same region, which is one
 * rank's part of one allocation. */
#include "transfer/transfer.h"

#include "base/alloc.h"
#include "profile/record.h"
#include "shape/segments.h"

#include <stdlib.h>

static const struct arx_address_argument src_array_argument = {"an entry of src_ptr_array", false};
static const struct arx_address_argument dst_array_argument = {"an entry of dst_ptr_array", true};

/* This struct holds the state of one vector call while its segments are checked and passed to the
 * router. */
struct vector_call {
    struct arx_routed_call call;
    const armci_giov_t *vector, *end; /* the descriptors that have not been begun yet */
    /* The segments of the current descriptor that have not been passed to the router yet. */
    struct arx_segment_list unrouted;
    bool is_in_one_region;
    size_t segments_taken; /* the number of segments in the runs so far */
    /* overlaps[i] is true if the destination of the call's segment i overlaps the destination of
     * another segment. The pointer is NULL if the call needs no check for overlaps. */
    bool *overlaps;

    /* `region`, `list` and `transfer` describe the current run. */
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

static struct arx_region find_region(const struct vector_call *vector_call, const void *address,
                                     size_t bytes)
{
    return *arx_region_find(vector_call->call.proc, address, arx_byte_range_of_row(bytes),
                            vector_call->transfer.op == ARX_GET ? &src_array_argument
                                                                : &dst_array_argument);
}

/* Checks the local and remote address of every segment in `list`, and ends the job if one is not
 * valid. Returns the number of region lookups that were needed. */
static size_t check_segments(struct vector_call *vector_call, struct arx_segment_list list)
{
    const struct arx_byte_range reach = arx_byte_range_of_row(list.bytes);
    struct arx_region region = vector_call->region;
    size_t lookups = 0;

    for (size_t i = 0; i < list.count; i++) {
        if (ARX_UNLIKELY(list.local[i] == NULL))
            arx_fail_bad_argument("%s_ptr_array[%zu] is NULL",
                                  vector_call->transfer.op == ARX_GET ? "dst" : "src", i);
        if (ARX_UNLIKELY(!arx_region_covers(&region, list.remote[i], reach))) {
            region = find_region(vector_call, list.remote[i], list.bytes);
            vector_call->call.is_direct &= arx_route_is_direct(&region, vector_call->transfer.op);
            lookups++;
        }
    }
    vector_call->region = region;
    return lookups;
}

/* Moves the leading segments of `vector_call->unrouted` that lie in one region into
 * `vector_call->list`. At most ARX_MAX_SEGMENTS segments are moved. */
static void take_run(struct vector_call *vector_call)
{
    struct arx_segment_list *unrouted = &vector_call->unrouted;
    size_t count = arx_min(unrouted->count, ARX_MAX_SEGMENTS);

    if (!vector_call->is_in_one_region) {
        const size_t max_count = count;

        vector_call->region = find_region(vector_call, unrouted->remote[0], unrouted->bytes);
        count = 1;
        while (count < max_count && arx_region_covers(&vector_call->region, unrouted->remote[count],
                                                      arx_byte_range_of_row(unrouted->bytes)))
            count++;
    }
    vector_call->list =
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
static bool *find_overlaps(const struct vector_call *vector_call, size_t total)
{
    struct arx_segment *buffer = arx_new(2 * total, sizeof *buffer);
    size_t *lengths = arx_new(total, sizeof *lengths);
    bool *overlaps = arx_new(total, sizeof *overlaps);
    size_t number = 0;
    size_t end = 0;

    for (const armci_giov_t *vector = vector_call->vector; vector < vector_call->end; vector++)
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

static struct arx_transfer *next_run(struct vector_call *vector_call)
{
    while (vector_call->unrouted.count == 0 && vector_call->vector < vector_call->end)
        vector_call->unrouted = segments_of(vector_call->vector++, vector_call->transfer.op);
    if (vector_call->unrouted.count == 0)
        return NULL;
    take_run(vector_call);
    vector_call->transfer.reach = arx_byte_range_of_row(vector_call->region.size);
    vector_call->transfer.overlaps_earlier_transfer =
        vector_call->overlaps != NULL && vector_call->segments_taken > 0 &&
        memchr(&vector_call->overlaps[vector_call->segments_taken], true,
               vector_call->list.count) != NULL;
    vector_call->segments_taken += vector_call->list.count;
    return &vector_call->transfer;
}

void arx_transfer_vectors(const struct arx_transfer_args *args, const armci_giov_t *vectors,
                          int count)
{
    const double began = arx_profile_begin();
    const bool is_blocking = !args->is_nonblocking;
    struct vector_call vector_call = {
        .call = {.proc = args->proc, .is_direct = true, .handle = args->handle},
        .transfer = {.op = args->op,
                     .region = &vector_call.region,
                     .list = &vector_call.list,
                     .is_blocking = is_blocking}};
    size_t lookups = 0;
    size_t segments = 0;
    size_t total_bytes = 0;

    arx_world_require_rank(args->proc, "proc");
    if (arx_require_size(count, "nv") > 0) {
        arx_require_pointer(vectors, "v");
        vector_call.vector = vectors;
        vector_call.end = vectors + count;
    }
    for (int v = 0; v < count; v++) {
        const struct arx_segment_list list = segments_of(&vectors[v], args->op);

        vector_call.transfer.scale = arx_transfer_checked_scale(args, (int)list.bytes, "bytes");
        lookups += check_segments(&vector_call, list);
        segments += list.count;
        total_bytes += list.count * list.bytes;
    }
    vector_call.is_in_one_region = lookups == 1;
    arx_progress_before_routing(vector_call.call.is_direct, args->proc);
    arx_route_begin(&vector_call.call);
    const bool has_several_runs = count > 1 || lookups > 1 || segments > ARX_MAX_SEGMENTS;

    if (arx_fast_path.is_pure_rma && vector_call.call.id != 0 && has_several_runs)
        vector_call.overlaps = find_overlaps(&vector_call, segments);
    for (struct arx_transfer *transfer; (transfer = next_run(&vector_call)) != NULL;)
        arx_route_next(&vector_call.call, transfer);
    arx_route_end(&vector_call.call, &vector_call.transfer);
    free(vector_call.overlaps);
    arx_profile_end_transfer(args->op, args->proc, total_bytes, began);
}
