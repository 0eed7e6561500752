#include "channel/client/commands.h"

#include "channel/client/connection.h"
#include "channel/client/exchange.h"
#include "channel/client/flow_control.h"
#include "channel/client/outbox.h"
#include "channel/shm/shm.h"

/* Up to here, a few eager messages beat a handshake. On a quick network longer messages need one
 * anyway, and then copying their data only adds to it. */
#define LARGEST_INLINE (32 * ARX_KIB)
#define LARGEST_INLINE_IF_QUICK (8 * ARX_KIB)

/* A get this long goes straight to the caller's memory, as does one that is alone. Others can share
 * a reply. */
#define SMALLEST_UNSTAGED (2 * ARX_KIB)

/* A server packs the next piece of a get while the last one travels, so there should be several.
 * Shorter ones than this cost more in handshakes than they save, and over TCP all do. */
#define SMALLEST_PACKED_PIECE (128 * ARX_KIB)

/* A blocking write up to this long may wait in the outbox for others. */
#define LARGEST_HELD 256

/* Rows this long go one by one, straight from and to memory. */
#define LONG_ROW (256 * ARX_KIB)

/* The most data in one command; a multiple of every element's size. */
#define INLINE_PIECE                                                                       \
    ((ARX_MESSAGE_BYTES - sizeof(struct arx_request_header) - sizeof(struct arx_command) - \
      ARX_MAX_LEVELS * sizeof(struct arx_level)) &                                         \
     ~(size_t)(ARX_LARGEST_ELEMENT - 1))

/* Whether MPI may register the target's memory, for a transfer without a buffer. */
ARX_INLINE bool may_pin(const struct arx_move *move)
{
    return !move->region->window->is_sparse && !arx_world.pins_are_scarce;
}

ARX_INLINE void *extend(struct arx_message *message, size_t bytes)
{
    char *end = message->bytes + message->length;

    /* The padding travels too. */
    if (bytes % 8 != 0)
        memset(end + arx_padded(bytes) - 8, 0, 8);
    message->length += arx_padded(bytes);
    return end;
}

ARX_INLINE struct arx_command *add_command(struct arx_message *message, const struct arx_move *move,
                                           enum arx_command_kind kind, size_t offset, size_t bytes)
{
    const struct arx_region *region = move->region;
    struct arx_command *command = extend(message, sizeof *command);

    *command = (struct arx_command){
        .kind = (uint8_t)kind,
        .op = (uint8_t)move->op,
        .type = (uint8_t)move->scale.type,
        .stripe_shift = (uint8_t)region->allocation->stripe_shift,
        .first_stripe_lock =
            (uint8_t)(arx_first_stripe_lock(region->allocation) % ARX_STRIPE_LOCKS),
        .key = arx_region_owner(region)->key,
        .bytes = (uint32_t)bytes,
        .start = region->start,
        .offset = offset};
    if (move->op == ARX_ACC)
        arx_copy_row(command->factor, move->scale.factor, arx_type_size(move->scale.type));
    return command;
}

static void expect_result(struct arx_message *message, struct arx_unpacking *unpacking,
                          size_t bytes)
{
    unpacking->position = arx_padded(message->reply_bytes);
    message->reply_bytes = unpacking->position + bytes;
    *message->last_unpacking = unpacking;
    message->last_unpacking = &unpacking->next;
}

static void expect_shape(struct arx_client *client, struct arx_message *message,
                         const struct arx_shape *shape, char *local)
{
    expect_result(message, arx_unpacking_of_shape(&client->channel.staging, shape, local),
                  shape->bytes);
}

static void expect_row(struct arx_client *client, struct arx_message *message, void *local,
                       size_t bytes)
{
    struct arx_shape row;

    arx_shape_set_row(&row, bytes);
    expect_shape(client, message, &row, local);
}

static void add_bulk_data(struct arx_client *client, struct arx_message *message, enum arx_op op,
                          const struct arx_shape *piece, char *local)
{
    const bool is_plain =
        arx_shape_is_dense(piece, arx_op_local_side(op)) && !arx_world.pins_are_scarce;

    if (op == ARX_GET && is_plain) {
        message->reply = local;
        message->reply_bytes = piece->bytes;
    } else if (op == ARX_GET) {
        expect_shape(client, message, piece, local);
    } else {
        message->staged =
            is_plain ? NULL : arx_staging_acquire(&client->channel.staging, piece->bytes);
        message->bulk_data = is_plain ? local : message->staged;
        message->bulk_bytes = piece->bytes;
        if (!is_plain)
            arx_pack_shape(arx_pack_for_sending, NULL, piece, message->staged, local);
    }
}

/* Without the data of a write. */
ARX_INLINE void add_shape(struct arx_message *message, const struct arx_move *move, size_t offset,
                          const struct arx_shape *piece)
{
    add_command(message, move, ARX_COMMAND_SHAPE, offset, piece->count[0])->levels =
        (uint8_t)piece->levels;
    struct arx_level *levels = extend(message, (size_t)piece->levels * sizeof *levels);

    for (int level = 1; level <= piece->levels; level++)
        levels[level - 1] =
            (struct arx_level){(uint32_t)piece->count[level],
                               (int32_t)piece->stride[arx_op_remote_side(move->op)][level]};
    message->may_pin = may_pin(move);
}

ARX_INLINE bool is_dense(const struct arx_shape *shape, enum arx_side side)
{
    return shape->levels == 0 || arx_shape_is_dense(shape, side);
}

ARX_INLINE void add_data(struct arx_message *message, const struct arx_shape *piece,
                         const char *local)
{
    char *data = extend(message, piece->bytes);

    if (is_dense(piece, ARX_SRC))
        arx_copy_row(data, local, piece->bytes);
    else
        arx_pack_shape(arx_kernels->copy, NULL, piece, data, local);
}

ARX_INLINE size_t largest_inline(const struct arx_client *client)
{
    return client->has_quick_network ? LARGEST_INLINE_IF_QUICK : LARGEST_INLINE;
}

static bool is_alone(const struct arx_client *client, const struct arx_message *message)
{
    return oldest_of(arx_channel_target(&client->channel, message->proc)) == message;
}

static void move_piece(struct arx_client *client, const struct arx_move *move, size_t offset,
                       char *local, const struct arx_shape *piece, bool is_bulk)
{
    const bool is_get = move->op == ARX_GET;
    const size_t levels_bytes = (size_t)piece->levels * sizeof(struct arx_level);
    const size_t data_bytes = is_bulk || is_get ? 0 : arx_padded(piece->bytes);

    arx_channel_throttle(&client->channel, arx_min(piece->bytes, ARX_BULK_PIECE));
    struct arx_message *message =
        arx_message_for(client, move, sizeof(struct arx_command) + levels_bytes + data_bytes,
                        is_get ? piece->bytes : 0, is_bulk);

    add_shape(message, move, offset, piece);
    if (is_bulk) {
        add_bulk_data(client, message, move->op, piece, local);
    } else if (!is_get) {
        add_data(message, piece, local);
    } else if (piece == move->shape &&
               (piece->bytes >= SMALLEST_UNSTAGED || is_alone(client, message)) &&
               message->reply_bytes == 0 && is_dense(piece, ARX_DST)) {
        /* Only a whole move, since the pieces of one may have to land in order. */
        message->reply = local;
        message->reply_bytes = piece->bytes;
    } else {
        expect_shape(client, message, piece, local);
    }
}

static size_t largest_bulk_piece(const struct arx_client *client, const struct arx_move *move,
                                 const struct arx_shape *shape)
{
    if (move->op != ARX_ACC && shape->count[0] >= LONG_ROW && may_pin(move))
        return arx_min(shape->count[0], ARX_BULK_DIRECT_PIECE);
    if (move->op == ARX_GET && shape->levels > 0 && client->has_quick_network)
        return arx_min(arx_max(shape->bytes / 8, SMALLEST_PACKED_PIECE), ARX_BULK_PIECE);
    return ARX_BULK_PIECE;
}

/* Bulk pieces land in any order, so they may be used only where none overwrites another. */
static void move_shape(struct arx_client *client, const struct arx_move *move, size_t offset,
                       char *local, const struct arx_shape *shape, bool may_reorder)
{
    const bool is_bulk = may_reorder && shape->bytes > largest_inline(client) &&
                         !arx_shape_may_overlap(shape, ARX_DST);
    const size_t limit = is_bulk ? largest_bulk_piece(client, move, shape) : INLINE_PIECE;

    if (shape->bytes <= limit) {
        move_piece(client, move, offset, local, shape, is_bulk);
        return;
    }
    struct arx_walk walk = arx_walk_start_bounded(shape, limit);
    do {
        struct arx_shape piece;

        arx_walk_piece(&walk, &piece);
        move_piece(client, move, offset + (size_t)walk.offset[arx_op_remote_side(move->op)],
                   local + walk.offset[arx_op_local_side(move->op)], &piece, is_bulk);
    } while (arx_walk_next(&walk));
}

/* Makes one command of up to `count` segments from `first` on; returns how many it took. */
static size_t move_short_segments(struct arx_client *client, const struct arx_move *move,
                                  size_t first, size_t count)
{
    const struct arx_segment_list *list = move->list;
    const bool is_get = move->op == ARX_GET;
    const size_t bytes = list->bytes;
    uintptr_t low = (uintptr_t)list->remote[first];

    /* Distances have 32 bits, so in a larger region only segments near the first go together. */
    if ((size_t)move->reach.high <= UINT32_MAX) {
        low = move->region->base;
    } else {
        low -= arx_min(low - move->region->base, INT32_MAX);
        for (size_t i = 1; i < count; i++)
            if ((uintptr_t)list->remote[first + i] - low > UINT32_MAX)
                count = i;
    }
    arx_channel_throttle(&client->channel, count * sizeof(struct arx_segment));
    struct arx_message *message =
        arx_message_for(client, move,
                        sizeof(struct arx_command) + arx_padded(count * sizeof(uint32_t)) +
                            (is_get ? 0 : arx_padded(count * bytes)),
                        is_get ? count * bytes : 0, false);
    add_command(message, move, ARX_COMMAND_SEGMENTS, low - move->region->base, bytes)->count =
        (uint16_t)count;
    uint32_t *distances = extend(message, count * sizeof *distances);
    for (size_t i = 0; i < count; i++)
        distances[i] = (uint32_t)((uintptr_t)list->remote[first + i] - low);

    if (is_get) {
        struct arx_unpacking *unpacking =
            arx_unpacking_of_segments(&client->channel.staging, count, bytes);

        for (size_t i = 0; i < count; i++)
            unpacking->segments[i] = (struct arx_segment){i * bytes, list->local[first + i]};
        expect_result(message, unpacking, count * bytes);
    } else {
        char *data = extend(message, count * bytes);

        for (size_t i = 0; i < count; i++)
            arx_copy_row(data + i * bytes, list->local[first + i], bytes);
    }
    return count;
}

/* Segments go inline and in the caller's order, so any overlap comes out right. */
static void move_segments(struct arx_client *client, const struct arx_move *move)
{
    const struct arx_segment_list *list = move->list;
    const size_t fit = INLINE_PIECE / (list->bytes + sizeof(uint32_t));
    struct arx_shape row;

    arx_shape_set_row(&row, list->bytes);
    for (size_t done = 0; done < list->count;)
        if (fit > 1) {
            done += move_short_segments(client, move, done, arx_min(fit, list->count - done));
        } else {
            move_shape(client, move, arx_region_offset(move->region, list->remote[done]),
                       list->local[done], &row, false);
            done++;
        }
}

static size_t result_bytes_of(const struct arx_move *move)
{
    return move->ignores_result ? 0 : move->rmw.bytes;
}

ARX_INLINE enum arx_command_kind word_kind_of(const struct arx_move *move)
{
    return move->awaits_turn      ? ARX_COMMAND_TICKET
           : move->ignores_result ? ARX_COMMAND_POST
                                  : ARX_COMMAND_RMW;
}

ARX_INLINE void add_word(struct arx_message *message, const struct arx_move *move)
{
    struct arx_command *command =
        add_command(message, move, word_kind_of(move), move->offset, move->rmw.bytes);

    command->type = (uint8_t)move->rmw.update;
    command->operand = move->rmw.operand;
}

static void move_word(struct arx_client *client, const struct arx_move *move)
{
    arx_channel_throttle(&client->channel, 0);
    struct arx_message *message =
        arx_message_for(client, move, sizeof(struct arx_command), result_bytes_of(move), false);

    add_word(message, move);
    if (!move->ignores_result)
        expect_row(client, message, move->local, move->rmw.bytes);
}

/* An aligned word cannot straddle stripes. */
ARX_INLINE bool has_short_form(const struct arx_move *move)
{
    return move->region->start + move->offset <= UINT32_MAX &&
           (move->op == ARX_RMW ? (move->offset & (move->rmw.bytes - 1)) == 0
                                : move->op == ARX_GET && move->shape->levels == 0);
}

ARX_INLINE void exchange_in_short_form(struct arx_client *client, const struct arx_move *move)
{
    const struct arx_region *region = move->region;
    struct arx_message *message = &client->exchanged;
    struct arx_short_command *command = (void *)(header_of(message) + 1);
    const bool is_get = move->op == ARX_GET;
    const long operand = is_get ? (long)move->shape->bytes : move->rmw.operand;
    const size_t stripe = move->offset >> region->allocation->stripe_shift;

    *command = (struct arx_short_command){
        .kind = (uint8_t)(is_get ? ARX_COMMAND_SHAPE : word_kind_of(move)),
        .update = (uint8_t)move->rmw.update,
        .word_bytes = (uint8_t)move->rmw.bytes,
        .stripe_lock =
            (uint8_t)((arx_first_stripe_lock(region->allocation) + stripe) % ARX_STRIPE_LOCKS),
        .key = arx_region_owner(region)->key,
        .position = (uint32_t)(region->start + move->offset)};
    memcpy(command->operand, &operand, sizeof operand);
    message->length = sizeof(struct arx_request_header) + sizeof *command;
    message->may_pin = may_pin(move);
    arx_client_exchange(client, move, move->local,
                        is_get ? move->shape->bytes : result_bytes_of(move));
}

static void exchange(struct arx_client *client, const struct arx_move *move)
{
    struct arx_message *message = &client->exchanged;
    const struct arx_shape *shape = move->shape;

    if (has_short_form(move)) {
        exchange_in_short_form(client, move);
        return;
    }
    message->length = sizeof(struct arx_request_header);
    if (move->op == ARX_RMW) {
        add_word(message, move);
        arx_client_exchange(client, move, move->local, result_bytes_of(move));
        return;
    }
    add_shape(message, move, move->offset, shape);
    if (move->op != ARX_GET) {
        add_data(message, shape, move->local);
        arx_client_exchange(client, move, NULL, 0);
    } else if (is_dense(shape, ARX_DST)) {
        arx_client_exchange(client, move, move->local, shape->bytes);
    } else {
        struct arx_shape unpacking = *shape;

        arx_client_exchange(client, move, client->reply, shape->bytes);
        arx_shape_pack_side(&unpacking, ARX_SRC);
        arx_kernel_run(arx_kernels->copy, NULL, &unpacking, move->local, client->reply);
    }
}

/* Counts a small blocking write in its run, and returns whether it has joined the open request. */
static bool joins_run(struct arx_client *client, const struct arx_move *move)
{
    struct arx_run *run = &client->run;
    const int server = client->channel.slot_of[move->region->proc];

    if (server != run->server || run->writes == 0)
        arx_outbox_end_run(client);
    run->server = server;
    run->writes++;
    if (!arx_outbox_is_open(client))
        return false;
    client->exchanged.length = sizeof(struct arx_request_header);
    add_shape(&client->exchanged, move, move->offset, move->shape);
    add_data(&client->exchanged, move->shape, move->local);
    if (arx_outbox_append(client)) {
        note_move(arx_channel_target(&client->channel, move->region->proc), move);
        return true;
    }
    if (arx_outbox_is_open(client))
        arx_outbox_close(client);
    return false;
}

/* The reply to a get of one row needs no copy, however long it is. */
ARX_INLINE bool fits_an_exchange(const struct arx_client *client, const struct arx_move *move,
                                 size_t bytes)
{
    return bytes <= LARGEST_INLINE_IF_QUICK ||
           (bytes <= INLINE_PIECE &&
            (!client->has_quick_network || (move->op == ARX_GET && move->shape->levels == 0)));
}

bool arx_client_move(struct arx_channel *channel, const struct arx_move *move)
{
    struct arx_client *client = (struct arx_client *)channel;
    const size_t bytes = move->op == ARX_RMW   ? 0
                         : move->shape != NULL ? move->shape->bytes
                                               : SIZE_MAX;

    /* Sending the open request may wait, so a non-blocking move leaves that for later. */
    if (!move->is_blocking)
        client->run.writes = 0;
    else if (move->op == ARX_GET || move->op == ARX_RMW || bytes > LARGEST_HELD)
        arx_outbox_end_run(client);
    else if (joins_run(client, move))
        return false;
    if (move->is_blocking && fits_an_exchange(client, move, bytes) &&
        channel->pending < ARX_MAX_PENDING &&
        arx_client_can_exchange(client, move->region->proc,
                                bytes + ARX_MESSAGE_BYTES - INLINE_PIECE)) {
        exchange(client, move);
        return false;
    }
    if (move->op == ARX_RMW)
        move_word(client, move);
    else if (move->shape != NULL)
        move_shape(client, move, move->offset, move->local, move->shape, true);
    else
        move_segments(client, move);
    arx_client_push(client, move);
    return true;
}

void arx_client_ask(struct arx_channel *channel, struct arx_command command, void *result,
                    size_t bytes)
{
    struct arx_client *client = (struct arx_client *)channel;
    const struct arx_region self = {.proc = arx_world.rank};
    const struct arx_move move = {.op = ARX_RMW, .region = &self};
    struct arx_message *message = arx_message_for(client, &move, sizeof command, bytes, false);

    *(struct arx_command *)extend(message, sizeof command) = command;
    if (bytes > 0)
        expect_row(client, message, result, bytes);
    arx_client_fence(channel, arx_one_rank(arx_world.rank));
}
