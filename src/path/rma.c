#include "path/rma.h"

#include "base/settings.h"
#include "path/staging.h"
#include "procs/quirks.h"
#include "procs/world.h"
#include "shape/kernels.h"

/* MPI counts in ints. */
#define LARGEST_OPERATION (1024 * ARX_MIB)

/* Copying this little is cheaper than waiting until MPI has done with the caller's buffer. */
#define SMALL_WRITE (16 * ARX_KIB)

static MPI_Aint displacement_of(const struct arx_place *place, size_t offset)
{
    return arx_place_owner(place)->displacement + (MPI_Aint)(arx_place_start(place) + offset);
}

struct arx_pending *arx_rma_issue(struct arx_rma *rma, const struct arx_rma_operation *operation)
{
    const struct arx_place *place = &rma->place;
    const struct arx_layout from = operation->origin_layout;
    const struct arx_layout to = operation->target_layout;
    const MPI_Aint at = displacement_of(place, operation->offset);
    /* A staged write frees the caller's buffer at once, but some MPIs hold it until a flush. */
    const bool needs_local_flush = rma->op == ARX_GET || !operation->is_staged ||
                                   !arx_quirks.sends_at_once || place->proc == arx_world.rank;
    const bool is_plain = from.type == MPI_BYTE && to.type == MPI_BYTE;
    /* A request never vouches for a derived datatype, and the record has room for one request. */
    const bool by_request = rma->op == ARX_GET && arx_quirks.gets_by_request && is_plain &&
                            !arx_dirty_has_request(place);
    struct arx_pending *record = arx_dirty_note(rma->op, place, operation->offset, operation->reach,
                                                needs_local_flush && !by_request);
    MPI_Win window = record->window->rma;

    rma->needs_local_flush |= needs_local_flush;
    record->has_messages |= arx_quirks.has_two_channels && (rma->op == ARX_ACC || !is_plain);
    if (by_request)
        ARX_MPI_WITH(place->proc, MPI_Rget, operation->origin, from.count, from.type, place->member,
                     at, to.count, to.type, window, &record->request);
    else if (rma->op == ARX_GET)
        ARX_MPI_WITH(place->proc, MPI_Get, operation->origin, from.count, from.type, place->member,
                     at, to.count, to.type, window);
    else if (rma->op == ARX_PUT)
        ARX_MPI_WITH(place->proc, MPI_Put, operation->origin, from.count, from.type, place->member,
                     at, to.count, to.type, window);
    else
        ARX_MPI_WITH(place->proc, MPI_Accumulate, operation->origin, from.count, from.type,
                     place->member, at, to.count, to.type, MPI_SUM, window);
    return record;
}

void arx_rma_separate(const struct arx_rma *rma)
{
    if (rma->op != ARX_ACC)
        arx_dirty_flush(rma->place.proc);
}

bool arx_rma_may_use_datatypes(const struct arx_rma *rma, long long method, size_t row_bytes)
{
    if (method != ARX_METHOD_AUTO)
        return method == ARX_METHOD_DIRECT;
    return row_bytes < arx_quirks.long_row && (rma->op != ARX_ACC || arx_quirks.typed_accumulates);
}

static bool needs_staging(const struct arx_rma *rma, const struct arx_shape *shape)
{
    if (rma->op == ARX_GET)
        return false;
    if (!arx_shape_is_dense(shape, ARX_SRC) ||
        (shape->bytes <= SMALL_WRITE && arx_quirks.sends_at_once))
        return true;
    /* On the caller itself, the source may overlap the destination. */
    return rma->op == ARX_ACC &&
           (!arx_scale_is_one(rma->scale) || rma->place.proc == arx_world.rank);
}

static void move_piece(struct arx_rma *rma, size_t offset, char *local,
                       const struct arx_shape *piece, bool staged)
{
    const struct arx_element element = arx_rma_element(rma);
    const enum arx_side remote_side = arx_op_remote_side(rma->op);
    struct arx_rma_operation operation = {
        .origin = local,
        .is_staged = staged,
        .origin_layout = staged ? arx_layout_of_row(piece->bytes, element)
                                : arx_layout_of(piece, arx_op_local_side(rma->op), element),
        .offset = offset,
        .reach = arx_shape_reach(piece, remote_side),
        .target_layout = arx_layout_of(piece, remote_side, element)};

    arx_dirty_throttle();
    if (staged) {
        struct arx_shape packing = *piece;

        arx_shape_pack_side(&packing, ARX_DST);
        operation.origin = arx_staging_take(piece->bytes);
        arx_kernel_run(rma->op == ARX_ACC ? arx_kernels->scale[rma->scale.type] : arx_kernels->copy,
                       rma->scale.factor, &packing, operation.origin, local);
    }
    arx_rma_issue(rma, &operation);
}

/* Needs sides that MPI can describe: one row, or regular ones. */
static void move_in_pieces(struct arx_rma *rma, size_t offset, char *local,
                           const struct arx_shape *shape)
{
    const bool staged = needs_staging(rma, shape);
    size_t limit = staged ? ARX_STAGING_PIECE : LARGEST_OPERATION;

    if (rma->op == ARX_ACC || shape->levels > 0)
        limit = arx_min(limit, arx_quirks.message_piece);
    if (shape->bytes <= limit) {
        move_piece(rma, offset, local, shape, staged);
        return;
    }
    struct arx_walk walk = arx_walk_start_bounded(shape, limit);
    do {
        struct arx_shape piece;

        arx_walk_piece(&walk, &piece);
        move_piece(rma, offset + (size_t)walk.offset[arx_op_remote_side(rma->op)],
                   local + walk.offset[arx_op_local_side(rma->op)], &piece, staged);
    } while (arx_walk_next(&walk));
}

void arx_rma_move_shape(struct arx_rma *rma, size_t offset, char *local,
                        const struct arx_shape *shape)
{
    const bool rows_may_collide = !arx_shape_is_regular(shape, ARX_DST);
    /* The source of a write gets packed, so it may have any strides. */
    const bool describable =
        !rows_may_collide && (rma->op != ARX_GET || arx_shape_is_regular(shape, ARX_SRC));

    if (shape->levels == 0 ||
        (describable &&
         arx_rma_may_use_datatypes(rma, arx_settings[ARX_STRIDED_METHOD], shape->count[0]))) {
        move_in_pieces(rma, offset, local, shape);
        return;
    }
    struct arx_walk walk = arx_walk_start(shape, 1, 1);
    struct arx_shape row;

    arx_shape_set_row(&row, shape->count[0]);
    do {
        move_in_pieces(rma, offset + (size_t)walk.offset[arx_op_remote_side(rma->op)],
                       local + walk.offset[arx_op_local_side(rma->op)], &row);
        if (rows_may_collide)
            arx_rma_separate(rma);
    } while (arx_walk_next(&walk));
}

long arx_rma_rmw(const struct arx_place *place, size_t offset, struct arx_rmw rmw,
                 bool only_atomics)
{
    const MPI_Op ops[] = {
        [ARX_FETCH] = MPI_NO_OP, [ARX_FETCH_ADD] = MPI_SUM, [ARX_FETCH_SWAP] = MPI_REPLACE};
    long operand = 0;
    long old = 0;

    arx_word_store(&operand, rmw.bytes, rmw.operand);
    /* A queueing window answers just before it updates, and a full flush is a second round trip.
     * But it lets no other atomic in between, so a word that only atomics touch is done with the
     * answer. */
    const bool is_like_a_get = only_atomics && arx_place_window(place)->queues;
    const struct arx_pending *record = arx_dirty_note(is_like_a_get ? ARX_GET : ARX_RMW, place,
                                                      offset, arx_reach_of_row(rmw.bytes), true);
    ARX_MPI_WITH(place->proc, MPI_Fetch_and_op, &operand, &old,
                 rmw.bytes == sizeof(long) ? MPI_LONG : MPI_INT, place->member,
                 displacement_of(place, offset), ops[rmw.update], record->window->rma);
    arx_dirty_flush(place->proc);
    return arx_word_load(&old, rmw.bytes);
}

void arx_rma_greet_members(const struct arx_window *window)
{
    const struct arx_group *group = window->group;
    char ignored;

    for (int step = 1; step < group->size; step++) {
        const int member = (group->rank + step) % group->size;
        const int proc = group->world_ranks[member];

        ARX_MPI_WITH(proc, MPI_Get, &ignored, 1, MPI_BYTE, member,
                     arx_member_tail(&window->members[member]), 1, MPI_BYTE, window->rma);
        ARX_MPI_WITH(proc, MPI_Win_flush_local, member, window->rma);
        arx_counter_add(ARX_RMA_OPERATIONS, 1);
    }
    ARX_MPI_COLLECTIVE(MPI_Barrier, group->comm);
}
