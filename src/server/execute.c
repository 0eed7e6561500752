#include "server/execute.h"

/* The segments that are handed to the kernels at a time. */
#define SEGMENT_BATCH ((size_t)256)

#define SMALLEST_UNCOPIED 256

ARX_COLD static _Noreturn void reject(const struct arx_request *request, const char *fault)
{
    arx_fail("a request from MPI rank %d %s", request->caller, fault);
}

static void *take(struct arx_request *request, size_t bytes)
{
    char *start = request->next;

    if (ARX_UNLIKELY(arx_padded(bytes) > (size_t)(request->end - start)))
        reject(request, "is cut short");
    request->next += arx_padded(bytes);
    return start;
}

static void *add_result(const struct arx_request *request, struct arx_reply *reply, size_t bytes)
{
    const size_t position = arx_padded(reply->length);

    if (ARX_UNLIKELY(bytes > ARX_MESSAGE_BYTES - position))
        reject(request, "asks for too long a reply");
    reply->length = position + bytes;
    return reply->bytes + position;
}

static struct arx_attachment *attachment_of(const struct arx_server_state *state,
                                            const struct arx_request *request,
                                            const struct arx_command *command)
{
    struct arx_attachment *attachment = arx_attachments_find(&state->attachments, command->key);

    if (ARX_UNLIKELY(attachment == NULL))
        reject(request, "names memory that this server does not have; it may have been freed");
    return attachment;
}

/* Checks that the bytes within `reach` of the command's offset lie in its attachment. */
static struct arx_mapping mapping_of(const struct arx_server_state *state,
                                     const struct arx_request *request,
                                     const struct arx_command *command, struct arx_reach reach)
{
    const struct arx_attachment *attachment = attachment_of(state, request, command);

    if (ARX_UNLIKELY(command->start > attachment->size ||
                     command->offset > attachment->size - command->start ||
                     (size_t)reach.high > attachment->size - command->start - command->offset ||
                     -(size_t)reach.low > command->offset))
        reject(request, "reaches outside the memory that it names");
    if (ARX_UNLIKELY(command->stripe_shift >= 63))
        reject(request, "has a stripe size that cannot be");
    return (struct arx_mapping){(uintptr_t)attachment->memory + command->start,
                                {(struct arx_stripe_lock *)(attachment->memory + attachment->size),
                                 command->first_stripe_lock, command->stripe_shift}};
}

static struct arx_scale check_transfer(const struct arx_request *request,
                                       const struct arx_command *command)
{
    if (ARX_UNLIKELY(
            command->op > ARX_ACC || command->type >= ARX_TYPES || command->bytes == 0 ||
            (command->op == ARX_ACC && command->bytes % arx_type_size(command->type) != 0)))
        reject(request, "has a wrong operation, type or length");
    return (struct arx_scale){command->type, command->factor};
}

static void read_shape(const struct arx_server_state *state, struct arx_request *request,
                       const struct arx_command *command, struct arx_shape_command *result)
{
    struct arx_shape *shape = &result->shape;
    const bool is_get = command->op == ARX_GET;

    result->scale.type = check_transfer(request, command).type;
    memcpy(result->scale.factor, command->factor, sizeof command->factor);
    if (ARX_UNLIKELY(command->levels > ARX_MAX_LEVELS))
        reject(request, "has too many levels");
    const struct arx_level *levels = take(request, command->levels * sizeof *levels);
    arx_shape_set_row(shape, command->bytes);
    for (int level = 0; level < command->levels; level++) {
        const ptrdiff_t packed = (ptrdiff_t)shape->bytes;

        if (ARX_UNLIKELY(levels[level].count == 0 || shape->bytes > ARX_BULK_DIRECT_PIECE ||
                         levels[level].count > ARX_BULK_DIRECT_PIECE))
            reject(request, "has a wrong count");
        arx_shape_repeat(shape, levels[level].count, is_get ? levels[level].stride : packed,
                         is_get ? packed : levels[level].stride);
    }
    result->op = command->op;
    result->key = command->key;
    result->offset = command->offset;
    result->mapping =
        mapping_of(state, request, command, arx_shape_reach(shape, arx_op_remote_side(result->op)));
}

void arx_execute_shape(const struct arx_shape_command *command, char *packed)
{
    arx_shm_move_shape(command->op, command->mapping, command->offset, packed, &command->shape,
                       arx_scale_restore(&command->scale));
}

void arx_read_bulk_command(const struct arx_server_state *state, struct arx_request request,
                           struct arx_shape_command *result)
{
    const struct arx_command *command = take(&request, sizeof *command);

    if (command->kind != ARX_COMMAND_SHAPE)
        reject(&request, "is bulk, but has no shape");
    if (request.header->attention >= ARX_ATTENTIONS)
        reject(&request, "has a wrong header");
    read_shape(state, &request, command, result);
}

static char *data_of(struct arx_request *request, struct arx_reply *reply, enum arx_op op,
                     size_t bytes)
{
    return op == ARX_GET ? add_result(request, reply, bytes) : take(request, bytes);
}

static void execute_row(const struct arx_server_state *state, struct arx_request *request,
                        const struct arx_command *command, struct arx_reply *reply)
{
    const struct arx_scale scale = check_transfer(request, command);
    const struct arx_mapping mapping =
        mapping_of(state, request, command, arx_reach_of_row(command->bytes));
    char *data = data_of(request, reply, command->op, command->bytes);

    /* Writes that come before the caller has the data are not ordered after it anyway. */
    if (command->op == ARX_GET && command->bytes >= SMALLEST_UNCOPIED && data == reply->bytes &&
        request->next == request->end && request->header->may_pin)
        reply->bytes = arx_mapping_at(&mapping, command->offset);
    else
        arx_shm_move_row(command->op, mapping, command->offset, data, command->bytes, scale);
}

ARX_NOINLINE static void execute_segments(const struct arx_server_state *state,
                                          struct arx_request *request,
                                          const struct arx_command *command,
                                          struct arx_reply *reply)
{
    const struct arx_scale scale = check_transfer(request, command);
    const size_t count = command->count;
    const size_t bytes = command->bytes;
    const uint32_t *distances = take(request, count * sizeof *distances);
    char *data = data_of(request, reply, command->op, count * bytes);
    size_t farthest = 0;
    void *remote[SEGMENT_BATCH];
    void *local[SEGMENT_BATCH];

    for (size_t i = 0; i < count; i++)
        farthest = arx_max(farthest, distances[i]);
    const struct arx_mapping mapping =
        mapping_of(state, request, command, arx_reach_of_row(farthest + bytes));
    for (size_t done = 0; done < count; done += SEGMENT_BATCH) {
        const struct arx_segment_list list = {remote, local, arx_min(count - done, SEGMENT_BATCH),
                                              bytes};

        for (size_t i = 0; i < list.count; i++) {
            remote[i] = (void *)(uintptr_t)(command->offset + distances[done + i]);
            local[i] = data + (done + i) * bytes;
        }
        arx_shm_move_segments(command->op, mapping, 0, &list, scale);
    }
}

/* Only a reply that has nothing else to say can be held. */
static bool hold_reply(struct arx_server_state *state, const struct arx_request *request,
                       const struct arx_reply *reply, struct arx_waiter waiter)
{
    if (reply->length > 0 || request->next < request->end)
        return false;
    waiter.since = arx_clock_now();
    waiter.caller = request->caller;
    waiter.tag = request->header->tag;
    if (!arx_waiters_add(&state->waiters, waiter))
        return false;
    arx_attachments_hold(&state->attachments, waiter.key);
    return true;
}

static void execute_rmw(struct arx_server_state *state, const struct arx_request *request,
                        const struct arx_command *command, struct arx_reply *reply)
{
    const struct arx_rmw rmw = {command->type, command->bytes, command->operand};
    const bool is_ticket = command->kind == ARX_COMMAND_TICKET;
    const bool is_aligned_long =
        rmw.bytes == sizeof(long) && (command->start + command->offset) % sizeof(long) == 0;

    if (ARX_UNLIKELY(command->type >= ARX_UPDATES ||
                     (rmw.bytes != sizeof(int) && rmw.bytes != sizeof(long)) ||
                     (rmw.update == ARX_COUNT ? !is_aligned_long : is_ticket)))
        reject(request, "has a wrong read-modify-write");
    const struct arx_mapping mapping =
        mapping_of(state, request, command, arx_reach_of_row(rmw.bytes));
    const long old = arx_shm_rmw(mapping, command->offset, rmw);
    const void *word = arx_mapping_at(&mapping, command->offset);

    if (is_ticket &&
        hold_reply(state, request, reply, (struct arx_waiter){word, old, .key = command->key}))
        reply->length = ARX_REPLY_IS_HELD;
    else if (command->kind != ARX_COMMAND_POST)
        arx_word_store(add_result(request, reply, rmw.bytes), rmw.bytes, old);
}

ARX_COLD static void watch_outbox(struct arx_server_state *state, const struct arx_request *request,
                                  const struct arx_command *command)
{
    const struct arx_mapping mapping =
        mapping_of(state, request, command, arx_reach_of_row(sizeof(struct arx_outbox)));

    if (attachment_of(state, request, command)->owner != request->caller ||
        (command->start + command->offset) % _Alignof(struct arx_outbox) != 0)
        reject(request, "names an outbox that cannot be its own");
    arx_outboxes_watch(&state->outboxes, (struct arx_watched_outbox){
                                             (void *)arx_mapping_at(&mapping, command->offset),
                                             command->key, .owner = request->caller});
}

static void execute_command(struct arx_server_state *state, struct arx_request *request,
                            struct arx_reply *reply)
{
    const struct arx_command *command = take(request, sizeof *command);
    struct arx_shape_command shaped;

    switch (command->kind) {
    case ARX_COMMAND_SHAPE:
        if (command->levels == 0) {
            execute_row(state, request, command, reply);
            break;
        }
        read_shape(state, request, command, &shaped);
        arx_execute_shape(&shaped, data_of(request, reply, shaped.op, shaped.shape.bytes));
        break;
    case ARX_COMMAND_SEGMENTS:
        execute_segments(state, request, command, reply);
        break;
    case ARX_COMMAND_RMW:
    case ARX_COMMAND_POST:
    case ARX_COMMAND_TICKET:
        execute_rmw(state, request, command, reply);
        break;
    case ARX_COMMAND_ATTACH:
        *(struct arx_attach_result *)add_result(request, reply, sizeof(struct arx_attach_result)) =
            arx_attachments_attach(&state->attachments, request->caller);
        break;
    case ARX_COMMAND_DETACH:
        if (attachment_of(state, request, command)->owner != request->caller)
            reject(request, "frees another rank's memory");
        arx_attachments_detach(&state->attachments, attachment_of(state, request, command));
        break;
    case ARX_COMMAND_RECEIVE_DESCRIPTORS:
        arx_attachments_receive_descriptors(&state->attachments);
        break;
    case ARX_COMMAND_WATCH_OUTBOX:
        watch_outbox(state, request, command);
        break;
    case ARX_COMMAND_LOAD:
        *(struct arx_server_load *)add_result(request, reply, sizeof state->load) = state->load;
        state->is_timed = true;
        break;
    default:
        reject(request, "has an unknown command");
    }
}

/* The whole attachment counts as one region of one stripe. */
static void execute_short_command(struct arx_server_state *state, struct arx_request *request,
                                  struct arx_reply *reply)
{
    const struct arx_short_command *given = (void *)request->next;
    struct arx_command command = {given->kind,        ARX_GET,
                                  .stripe_shift = 62, .first_stripe_lock = given->stripe_lock,
                                  .key = given->key,  .offset = given->position};

    request->next = request->end;
    memcpy(&command.operand, given->operand, sizeof command.operand);
    if (given->kind == ARX_COMMAND_SHAPE && (size_t)command.operand <= UINT32_MAX) {
        command.bytes = (uint32_t)command.operand;
        execute_row(state, request, &command, reply);
    } else if (given->kind >= ARX_COMMAND_RMW && given->kind <= ARX_COMMAND_TICKET) {
        command.type = given->update;
        command.bytes = given->word_bytes;
        execute_rmw(state, request, &command, reply);
    } else {
        reject(request, "has an unknown command");
    }
}

ARX_FLATTEN struct arx_reply arx_execute(struct arx_server_state *state, struct arx_request request,
                                         char *buffer)
{
    struct arx_reply reply = {buffer, 0};

    if (request.end - request.next == sizeof(struct arx_short_command))
        execute_short_command(state, &request, &reply);
    while (request.next < request.end)
        execute_command(state, &request, &reply);
    return reply;
}
