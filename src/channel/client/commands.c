#include "channel/client/commands.h"

#include "base/locks.h"
#include "channel/shm/shm.h"
#include "procs/polling.h"

/* Segments of a vector transfer can share one command if they have at most this many bytes. */
#define MAX_SHORT_SEGMENT_BYTES (4 * ARX_KIB)

/* An accumulate of up to this many bytes is sent inline, even if it needs several messages. A bulk
 * request would save no copy, because the server buffers the data of every accumulate. Also, a
 * blocking inline write returns once it is sent, whereas a bulk write waits for the server, whose
 * thread may be asleep. */
#define MAX_INLINE_ACCUMULATE_BYTES (32 * ARX_KIB)

/* A long strided transfer is cut into about this many pieces, so that one end can pack a piece
 * while the other end unpacks the previous piece. */
#define PIECES_PER_TRANSFER 8

/* In a put or get, rows of at least this many bytes are sent one at a time, so that MPI can move
 * each row without packing. */
#define LONG_ROW_BYTES (256 * ARX_KIB)

static bool is_over_limit(const struct arx_client *client, size_t staged_bytes)
{
    return client->pending >= ARX_MAX_PENDING ||
           arx_staging_would_exceed_limit(&client->staging, staged_bytes);
}

/* Advances a fence of the calls before `call_id` on every active connection, and returns whether
 * nothing is pending any more. */
static bool try_to_finish_all_messages(struct arx_client *client, arx_call_id call_id)
{
    for (struct arx_connection *connection = TAILQ_FIRST(&client->active), *next;
         connection != NULL; connection = next) {
        next = TAILQ_NEXT(connection, active_link);
        arx_connection_start_fence(client, connection, call_id - 1);
        arx_connection_test_fence(client, connection, call_id - 1, call_id - 1);
    }
    return client->pending == 0;
}

/* Appends an empty message to the queue for the transfer's server, after sending as many of the
 * queued messages as flow control allows. `staged_bytes` is the size of the staging buffer that the
 * new message will need. */
ARX_INLINE struct arx_message *new_message(struct arx_client *client,
                                           const struct arx_transfer *transfer, size_t staged_bytes)
{
    const int proc = transfer->region->proc;

    if (ARX_UNLIKELY(is_over_limit(client, staged_bytes)))
        ARX_TEST_UNTIL(try_to_finish_all_messages(client, transfer->call_id),
                       "the servers to catch up", proc);
    struct arx_connection *connection =
        arx_connection_open(client, proc, transfer->op, transfer->call_id);

    if (connection->queue.head != NULL)
        arx_connection_send(client, connection, transfer->is_blocking ? transfer->call_id : 0);
    return arx_connection_append(client, connection, transfer->call_id);
}

/* Returns the last queued message for the transfer's server, or NULL if the queue is empty. */
ARX_INLINE struct arx_message *last_message(struct arx_client *client,
                                            const struct arx_transfer *transfer)
{
    const struct arx_connection *connection = arx_connection_find(client, transfer->region->proc);

    if (connection == NULL || connection->queue.head == NULL)
        return NULL;
    return arx_connection_open(client, transfer->region->proc, transfer->op, transfer->call_id)
        ->queue.tail;
}

/* Returns a queued message that has room for an inline command of the given size. It starts a new
 * message if the last message is full. */
ARX_INLINE struct arx_message *message_with_room(struct arx_client *client,
                                                 const struct arx_transfer *transfer,
                                                 struct arx_command_size size)
{
    struct arx_message *message = last_message(client, transfer);

    if (message == NULL || !arx_message_has_room(message, size))
        message = new_message(client, transfer, 0);
    message->has_writes |= transfer->op == ARX_PUT || transfer->op == ARX_ACC;
    return message;
}

/* Adds a command that addresses the byte at `position` in the part of a window that holds `region`.
 * The caller fills in the remaining fields. They are written straight into the message, because a
 * processor stalls when it copies a struct whose narrow fields it has only just stored. */
ARX_INLINE struct arx_command *add_command(struct arx_message *message,
                                           const struct arx_region *region,
                                           enum arx_command_kind kind, size_t position)
{
    struct arx_command *command = arx_message_add_command(message, (struct arx_command){0});

    command->kind = (uint8_t)kind;
    command->stripe_shift = (uint8_t)region->allocation->stripe_shift;
    command->first_stripe_lock = arx_first_stripe_lock(region->allocation);
    command->key = arx_region_owner(region)->key;
    command->position = position;
    return command;
}

/* Returns whether MPI may pin the target's memory. Pinning is not allowed if the window is sparse,
 * which means that unused pages get released, or if `ulimit -l` limits pinned memory. */
ARX_INLINE bool may_pin(const struct arx_region *region)
{
    return !region->window->is_sparse && !arx_world.pinning_is_limited;
}

ARX_INLINE size_t factor_bytes(const struct arx_transfer *transfer)
{
    return transfer->op == ARX_ACC ? arx_round_up_to_8(arx_type_size(transfer->scale.type)) : 0;
}

/* Adds a command for a put, get or accumulate whose rows or segments have `bytes` each. For an
 * accumulate, the scale factor is added too. */
ARX_INLINE struct arx_command *add_data_command(struct arx_message *message,
                                                const struct arx_transfer *transfer,
                                                enum arx_command_kind kind, size_t position,
                                                size_t bytes)
{
    struct arx_command *command = add_command(message, transfer->region, kind, position);

    command->bytes = (uint32_t)bytes;
    command->op = (uint8_t)transfer->op;
    command->may_pin = may_pin(transfer->region);
    if (transfer->op != ARX_ACC)
        return command;
    char *factor = arx_message_extend(message, factor_bytes(transfer));

    command->type = transfer->scale.type & 0xf;
    memset(factor, 0, 8);
    arx_copy_row(factor, transfer->scale.factor, arx_type_size(transfer->scale.type));
    return command;
}

ARX_INLINE size_t shape_command_bytes(const struct arx_transfer *transfer,
                                      const struct arx_shape *shape)
{
    return sizeof(struct arx_command) + factor_bytes(transfer) +
           (size_t)shape->levels * sizeof(struct arx_level);
}

/* Returns how many bytes of data fit in one message after the command for `shape`. The result is
 * rounded down so that no element is split between messages. */
ARX_INLINE size_t inline_piece_bytes(const struct arx_client *client,
                                     const struct arx_transfer *transfer,
                                     const struct arx_shape *shape)
{
    return (client->sizes.longest_message - shape_command_bytes(transfer, shape)) &
           ~(size_t)(ARX_MAX_ELEMENT_BYTES - 1);
}

/* Adds the command for a contiguous or strided piece, with its scale factor and stride levels. For
 * a get, it also records where the result belongs. The caller adds the data of a write. */
ARX_INLINE void add_shape_command(struct arx_message *message, const struct arx_transfer *transfer,
                                  size_t offset, char *local, const struct arx_shape *piece)
{
    struct arx_command *command = add_data_command(
        message, transfer, ARX_COMMAND_SHAPE, transfer->region->start + offset, piece->count[0]);

    command->count = (uint16_t)piece->levels;
    for (int level = 1; level <= piece->levels; level++)
        *(struct arx_level *)arx_message_extend(message, sizeof(struct arx_level)) =
            (struct arx_level){(uint32_t)piece->count[level],
                               (int32_t)piece->stride[arx_op_remote_side(transfer->op)][level]};
    if (transfer->op == ARX_GET && piece->levels == 0)
        arx_message_expect_row(message, local, piece->bytes);
    else if (transfer->op == ARX_GET)
        arx_message_expect_shape(message, local, piece);
}

ARX_INLINE struct arx_message *add_inline_piece(struct arx_client *client,
                                                const struct arx_transfer *transfer, size_t offset,
                                                char *local, const struct arx_shape *piece)
{
    const size_t levels = (size_t)piece->levels;
    const size_t command_bytes = shape_command_bytes(transfer, piece);
    const bool is_get = transfer->op == ARX_GET;
    struct arx_message *message = message_with_room(
        client, transfer,
        is_get ? (struct arx_command_size){command_bytes, piece->bytes, 1 + levels}
               : (struct arx_command_size){command_bytes + piece->bytes, 0, 0});

    add_shape_command(message, transfer, offset, local, piece);
    if (!is_get && levels == 0)
        arx_copy_row(arx_message_extend(message, piece->bytes), local, piece->bytes);
    else if (!is_get)
        arx_pack_shape(arx_kernels->copy, NULL, piece, arx_message_extend(message, piece->bytes),
                       local);
    return message;
}

static void add_bulk_piece(struct arx_client *client, const struct arx_transfer *transfer,
                           size_t offset, char *local, const struct arx_shape *piece)
{
    const bool is_staged =
        arx_world.pinning_is_limited || !arx_shape_is_dense(piece, arx_op_local_side(transfer->op));
    struct arx_message *message = new_message(client, transfer, is_staged ? piece->bytes : 0);

    message->answer = ARX_ANSWER_BULK;
    add_shape_command(message, transfer, offset, local, piece);
    if (is_staged)
        message->staged = arx_staging_acquire(&client->staging, piece->bytes);
    if (transfer->op == ARX_GET)
        return;
    if (is_staged)
        arx_pack_shape(arx_pack_for_sending, NULL, piece, message->staged, local);
    message->bulk_data = is_staged ? message->staged : local;
    message->bulk_bytes = piece->bytes;
}

static size_t bulk_piece_bytes(const struct arx_client *client, const struct arx_transfer *transfer,
                               const struct arx_shape *shape)
{
    if (transfer->op != ARX_ACC && shape->count[0] >= LONG_ROW_BYTES && may_pin(transfer->region))
        return arx_min(shape->count[0], ARX_MAX_DIRECT_BULK_BYTES);
    if (shape->levels == 0)
        return ARX_MAX_BUFFERED_BULK_BYTES;
    return arx_min(arx_max(arx_round_up(shape->bytes / PIECES_PER_TRANSFER, ARX_MAX_ELEMENT_BYTES),
                           client->sizes.smallest_bulk_piece),
                   ARX_MAX_BUFFERED_BULK_BYTES);
}

static bool try_to_send_queue(struct arx_client *client, struct arx_connection *connection,
                              arx_call_id awaited)
{
    arx_connection_send(client, connection, awaited);
    return connection->queue.head == NULL;
}

/* Cuts a shape into pieces, and queues a request for each piece. If `lands_in_order` is set, the
 * pieces must take effect in order. They are then sent inline, because a server finishes bulk
 * requests in any order. */
ARX_NOINLINE static void add_long_shape(struct arx_client *client,
                                        const struct arx_transfer *transfer, size_t offset,
                                        char *local, const struct arx_shape *shape,
                                        bool lands_in_order)
{
    const int proc = transfer->region->proc;
    const bool is_bulk = !lands_in_order &&
                         shape->bytes > inline_piece_bytes(client, transfer, shape) &&
                         (transfer->op != ARX_ACC || shape->bytes > MAX_INLINE_ACCUMULATE_BYTES);
    /* A blocking call waits until each piece has been sent before it packs the next, so that a
     * piece is still in the processor's cache when it is sent. A process with several threads skips
     * this wait, because the wait would keep the other threads from taking the router's lock. */
    const bool waits_for_credit = transfer->is_blocking && !arx_has_several_threads();
    struct arx_walk walk =
        arx_walk_start_bounded(shape, is_bulk ? bulk_piece_bytes(client, transfer, shape)
                                              : inline_piece_bytes(client, transfer, shape));

    do {
        const size_t piece_offset = offset + (size_t)walk.offset[arx_op_remote_side(transfer->op)];
        char *piece_local = local + walk.offset[arx_op_local_side(transfer->op)];
        struct arx_shape piece;

        arx_walk_piece(&walk, &piece);
        if (is_bulk)
            add_bulk_piece(client, transfer, piece_offset, piece_local, &piece);
        else
            add_inline_piece(client, transfer, piece_offset, piece_local, &piece)->lands_in_order |=
                lands_in_order;
        ARX_TEST_UNTIL(try_to_send_queue(client, arx_connection_find(client, proc),
                                         transfer->is_blocking ? transfer->call_id : 0) ||
                           !waits_for_credit,
                       "credit from a server", proc);
    } while (arx_walk_next(&walk));
}

/* Returns whether the message's last command is a list of segments to which this transfer's
 * segments can be appended. */
ARX_INLINE bool continues_last_command(const struct arx_message *message,
                                       const struct arx_transfer *transfer, size_t position,
                                       size_t bytes)
{
    const struct arx_allocation *allocation = transfer->region->allocation;
    const struct arx_command *last = message != NULL ? message->last_command : NULL;

    if (last == NULL || last->kind != ARX_COMMAND_SEGMENTS || last->op != transfer->op ||
        last->key != arx_region_owner(transfer->region)->key || last->position != position ||
        last->bytes != bytes)
        return false;
    /* Only an accumulate uses the allocation's stripe locks. So one command can serve puts or gets
     * in all the allocations of a window. */
    return transfer->op != ARX_ACC ||
           (last->type == transfer->scale.type && last->stripe_shift == allocation->stripe_shift &&
            last->first_stripe_lock == arx_first_stripe_lock(allocation) &&
            memcmp(last + 1, transfer->scale.factor, arx_type_size(transfer->scale.type)) == 0);
}

/* Adds as many segments of `list` as fit in one command, starting at index `first`, and returns the
 * index of the first segment that was not added. A segment's offset from the command's position has
 * 32 bits, so one command covers one aligned range of 4 GiB. */
ARX_INLINE size_t add_short_segments(struct arx_client *client, const struct arx_transfer *transfer,
                                     const struct arx_segment_list *list, size_t first)
{
    const size_t bytes = list->bytes;
    const bool is_get = transfer->op == ARX_GET;
    const uintptr_t attachment_base = transfer->region->base - transfer->region->start;
    const struct arx_command_size size = {sizeof(uint32_t) + (is_get ? 0 : bytes),
                                          is_get ? bytes : 0, is_get};
    const size_t position =
        ((uintptr_t)list->remote[first] - attachment_base) & ~(size_t)UINT32_MAX;
    struct arx_message *message = last_message(client, transfer);

    if (!continues_last_command(message, transfer, position, bytes) ||
        !arx_message_has_room(message, size)) {
        const size_t command_bytes = sizeof(struct arx_command) + factor_bytes(transfer);

        message = message_with_room(client, transfer,
                                    (struct arx_command_size){command_bytes + size.request_bytes,
                                                              size.reply_bytes, size.destinations});
        add_data_command(message, transfer, ARX_COMMAND_SEGMENTS, position, bytes);
    }
    /* One segment is known to fit. Working out how many more would fit takes slow divisions. */
    const size_t end =
        list->count == 1 ? 1 : arx_min(list->count, first + arx_message_room_for(message, size));
    void *const *remote = list->remote;
    void *const *local = list->local;
    const uintptr_t command_address = attachment_base + position;
    char *request = message->request + message->length;
    size_t next = first;

    for (; next < end && (uintptr_t)remote[next] - command_address <= UINT32_MAX; next++) {
        const uint32_t segment_offset = (uint32_t)((uintptr_t)remote[next] - command_address);

        memcpy(request, &segment_offset, sizeof segment_offset);
        if (!is_get)
            arx_copy_row(request + sizeof segment_offset, local[next], bytes);
        request += size.request_bytes;
    }
    if (is_get)
        arx_message_expect_rows(message, local + first, next - first, bytes);
    arx_message_extend(message, (next - first) * size.request_bytes);
    message->last_command->count += (uint16_t)(next - first);
    message->lands_in_order = true;
    return next;
}

/* Queues the segments of a vector transfer. They are sent as inline requests in the order of the
 * list, so overlapping segments take effect in that order. */
ARX_NOINLINE static void add_segments(struct arx_client *client,
                                      const struct arx_transfer *transfer,
                                      const struct arx_segment_list *list)
{
    struct arx_shape row;

    arx_shape_set_row(&row, list->bytes);
    for (size_t next = 0; next < list->count;)
        if (list->bytes <= MAX_SHORT_SEGMENT_BYTES) {
            next = add_short_segments(client, transfer, list, next);
        } else {
            add_long_shape(client, transfer,
                           arx_region_offset(transfer->region, list->remote[next]),
                           list->local[next], &row, true);
            next++;
        }
}

static void add_rmw(struct arx_client *client, const struct arx_transfer *transfer)
{
    const struct arx_rmw *rmw = &transfer->rmw;
    const enum arx_command_kind kind = transfer->awaits_turn      ? ARX_COMMAND_TICKET
                                       : transfer->ignores_result ? ARX_COMMAND_RMW_NO_RESULT
                                                                  : ARX_COMMAND_RMW;
    struct arx_message *message = message_with_room(
        client, transfer,
        (struct arx_command_size){sizeof(struct arx_command) + sizeof(long), rmw->bytes, 1});
    struct arx_command *command =
        add_command(message, transfer->region, kind, transfer->region->start + transfer->offset);

    command->type = rmw->bytes == sizeof(long) ? ARX_LONG : ARX_INT;
    command->update = rmw->update & 0xf;
    command->operand = rmw->operand;
    if (rmw->update == ARX_COMPARE_SWAP)
        *(long *)arx_message_extend(message, sizeof(long)) = rmw->comparand;
    if (!transfer->ignores_result)
        arx_message_expect_row(message, transfer->local, rmw->bytes);
}

/* Queues a contiguous transfer on an aggregate handle as a vector of one segment. Consecutive
 * segments can share one command, which saves space in the message. */
ARX_NOINLINE static void add_aggregated_row(struct arx_client *client,
                                            const struct arx_transfer *transfer)
{
    void *remote = (void *)(transfer->region->base + transfer->offset);
    void *local = transfer->local;

    add_short_segments(client, transfer,
                       &(struct arx_segment_list){&remote, &local, 1, transfer->shape->bytes}, 0);
}

void arx_commands_add(struct arx_client *client, const struct arx_transfer *transfer)
{
    const struct arx_shape *shape = transfer->shape;

    if (transfer->op == ARX_RMW)
        add_rmw(client, transfer);
    else if (shape == NULL)
        add_segments(client, transfer, transfer->list);
    else if (shape->bytes > inline_piece_bytes(client, transfer, shape))
        add_long_shape(client, transfer, transfer->offset, transfer->local, shape,
                       arx_shape_may_overlap(shape, ARX_DST));
    else if (transfer->is_aggregated && shape->levels == 0 &&
             shape->bytes <= MAX_SHORT_SEGMENT_BYTES)
        add_aggregated_row(client, transfer);
    else
        add_inline_piece(client, transfer, transfer->offset, transfer->local, shape);
}

void arx_commands_add_control(struct arx_client *client, int proc, struct arx_command command,
                              void *result, size_t result_bytes, arx_call_id call_id)
{
    struct arx_connection *connection = arx_connection_open(client, proc, ARX_RMW, call_id);
    struct arx_message *message = arx_connection_append(client, connection, call_id);

    arx_message_add_command(message, command);
    message->answer = ARX_ANSWER_RESULTS;
    if (result_bytes > 0)
        arx_message_expect_row(message, result, result_bytes);
}
