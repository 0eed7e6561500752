/* Vector transfers: checked whole, then routed a run of segments at a time. */
#include "engine/transfer.h"

#include "engine/profile.h"

static const struct arx_role read_role = {"an entry of src_ptr_array", false};
static const struct arx_role write_role = {"an entry of dst_ptr_array", true};

/* One descriptor, seen from the caller's side. */
struct list {
    void *const *remote;
    void *const *local;
    size_t count;
    size_t bytes;
    const struct arx_role *role;
};

static struct list list_of(const armci_giov_t *vector, enum arx_op op)
{
    const size_t bytes = arx_require_size(vector->bytes, "bytes");
    const size_t count = arx_require_size(vector->ptr_array_len, "ptr_array_len");

    if (bytes == 0 || count == 0)
        return (struct list){.count = 0};
    arx_require_pointer(vector->src_ptr_array, "src_ptr_array");
    arx_require_pointer(vector->dst_ptr_array, "dst_ptr_array");
    if (op == ARX_GET)
        return (struct list){vector->src_ptr_array, vector->dst_ptr_array, count, bytes,
                             &read_role};
    return (struct list){vector->dst_ptr_array, vector->src_ptr_array, count, bytes, &write_role};
}

static void check_list(const struct arx_transfer *transfer, struct list list)
{
    const struct arx_reach reach = arx_reach_of_row(list.bytes);
    struct arx_place place = {.size = 0};

    for (size_t i = 0; i < list.count; i++) {
        if (ARX_UNLIKELY(list.local[i] == NULL))
            arx_fail("%s_ptr_array[%zu] is NULL", transfer->op == ARX_GET ? "dst" : "src", i);
        if (ARX_UNLIKELY(!arx_place_covers(&place, list.remote[i], reach)))
            place = *arx_place_find(transfer->proc, list.remote[i], reach, list.role);
    }
}

/* The state of a transfer across its runs. */
struct run {
    struct arx_rma rma;
    struct arx_cover covered;
    bool is_in_rma;
};

/* Moves the leading segments that share a place; returns how many. */
static size_t move_run(const struct arx_transfer *transfer, struct run *run, struct list list)
{
    const enum arx_op op = transfer->op;
    const struct arx_place *place =
        arx_place_find(transfer->proc, list.remote[0], arx_reach_of_row(list.bytes), list.role);

    if (arx_route_is_direct(place, op)) {
        /* The first run that went by RMA has done the ordering for an accumulate. */
        if (arx_route_is_guarded && !run->is_in_rma)
            arx_route_guard(op, place, 0, arx_reach_of_row(place->size));
        return arx_shm_move_segments(op, place, list.remote, list.local, list.count, list.bytes,
                                     run->rma.scale);
    }
    if (!run->is_in_rma)
        arx_route_enter_rma(place);
    run->is_in_rma = true;
    run->rma.place = *place;
    return arx_rma_move_segments(&run->rma, list.remote, list.local, list.count, list.bytes,
                                 &run->covered);
}

void arx_transfer_vectors(const struct arx_transfer *transfer, const armci_giov_t *vectors,
                          int count)
{
    const double began = arx_profile_begin();
    struct run run = {.rma = {.op = transfer->op}, .covered = ARX_NOTHING_COVERED};
    size_t total = 0;

    arx_world_require_rank(transfer->proc, "proc");
    if (arx_require_size(count, "nv") > 0)
        arx_require_pointer(vectors, "v");
    for (int v = 0; v < count; v++) {
        const struct list list = list_of(&vectors[v], transfer->op);

        run.rma.scale = arx_transfer_scale(transfer, (int)list.bytes, "bytes");
        check_list(transfer, list);
        total += list.count * list.bytes;
    }
    for (int v = 0; v < count; v++)
        for (struct list list = list_of(&vectors[v], transfer->op); list.count > 0;) {
            const size_t moved = move_run(transfer, &run, list);

            list.remote += moved;
            list.local += moved;
            list.count -= moved;
        }
    if (run.is_in_rma)
        arx_transfer_leave_rma(transfer, &run.rma);
    arx_profile_end_transfer(transfer->op, transfer->proc, total, began);
}
