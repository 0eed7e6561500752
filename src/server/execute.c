#include "server/execute.h"

/* The number of segments that are decoded, and then copied or accumulated, in one batch. */
#define SEGMENTS_PER_BATCH ((size_t)256)

/* A get of at least this many bytes may be sent straight from the target's memory, without being
 * copied into the reply buffer. */
#define MIN_ZERO_COPY_BYTES 256

ARX_COLD static _Noreturn void reject_request(const struct arx_request *request, const char *fault)
{
    arx_fail("a request from MPI rank %d %s", request->caller, fault);
}

static void *read_request_bytes(struct arx_request *request, size_t bytes)
{
    if (ARX_UNLIKELY((ptrdiff_t)bytes > request->end - request->next))
        reject_request(request, "is cut short");
    request->next += bytes;
    return request->next - bytes;
}

static void *extend_reply(const struct arx_request *request, struct arx_reply *reply, size_t bytes)
{
    if (ARX_UNLIKELY(bytes > ARX_MAX_MESSAGE_BYTES - reply->length))
        reject_request(request, "asks for too long a reply");
    reply->length += bytes;
    return reply->data + reply->length - bytes;
}

static struct arx_attachment *attachment_of(const struct arx_command_context *context,
                                            const struct arx_request *request,
                                            const struct arx_command *command)
{
    struct arx_attachment *attachment = arx_attachments_find(&context->attachments, command->key);

    if (ARX_UNLIKELY(attachment == NULL))
        reject_request(request,
                       "names memory that this server does not have; it may have been freed");
    return attachment;
}

/* Returns the address and the locks of the memory that the command names. It first checks that the
 * range `reach`, taken relative to the command's position, lies inside that memory. */
static struct arx_mapping checked_mapping_of(const struct arx_command_context *context,
                                             const struct arx_request *request,
                                             const struct arx_command *command,
                                             struct arx_byte_range reach)
{
    const struct arx_attachment *attachment = attachment_of(context, request, command);

    if (ARX_UNLIKELY(command->position > attachment->size ||
                     (size_t)reach.high > attachment->size - command->position ||
                     -(size_t)reach.low > command->position))
        reject_request(request, "reaches outside the memory that it names");
    if (ARX_UNLIKELY(command->stripe_shift >= 48))
        reject_request(request, "has a stripe size that cannot be");
    return (struct arx_mapping){(uintptr_t)attachment->memory,
                                arx_stripes_of(attachment->memory + attachment->size,
                                               command->first_stripe_lock, command->stripe_shift,
                                               0)};
}

/* Checks the operation, type and length of a put, get or accumulate command. Returns the element
 * type and, for an accumulate, the scale factor that follows the command in the request. */
static struct arx_scale check_command_and_read_scale(struct arx_request *request,
                                                     const struct arx_command *command)
{
    if (ARX_UNLIKELY(
            command->op > ARX_ACC || command->type >= ARX_TYPE_COUNT || command->bytes == 0 ||
            (command->op == ARX_ACC && (command->bytes & (arx_type_size(command->type) - 1)) != 0)))
        reject_request(request, "has a wrong operation, type or length");
    return (struct arx_scale){
        command->type,
        command->op == ARX_ACC
            ? read_request_bytes(request, arx_round_up_to_8(arx_type_size(command->type)))
            : NULL};
}

static void read_shape(const struct arx_command_context *context, struct arx_request *request,
                       const struct arx_command *command, struct arx_shape_command *result)
{
    struct arx_shape *shape = &result->shape;
    const bool is_get = command->op == ARX_GET;

    result->scale = arx_scale_save(check_command_and_read_scale(request, command));
    if (ARX_UNLIKELY(command->count > ARX_MAX_LEVELS))
        reject_request(request, "has too many levels");
    const struct arx_level *levels = read_request_bytes(request, command->count * sizeof *levels);

    arx_shape_set_row(shape, command->bytes);
    for (int level = 0; level < command->count; level++) {
        const ptrdiff_t packed = (ptrdiff_t)shape->bytes;

        if (ARX_UNLIKELY(levels[level].count == 0 || shape->bytes > ARX_MAX_DIRECT_BULK_BYTES ||
                         levels[level].count > ARX_MAX_DIRECT_BULK_BYTES))
            reject_request(request, "has a wrong count");
        arx_shape_repeat(shape, levels[level].count, is_get ? levels[level].stride : packed,
                         is_get ? packed : levels[level].stride);
    }
    result->op = command->op;
    result->key = command->key;
    result->needs_buffer = arx_bulk_needs_buffer(command);
    result->position = command->position;
    result->mapping = checked_mapping_of(
        context, request, command, arx_shape_byte_range(shape, arx_op_remote_side(result->op)));
}

void arx_execute_shape(const struct arx_shape_command *command, char *packed)
{
    arx_shm_transfer_shape(command->op, command->mapping, command->position, packed,
                           &command->shape, arx_scale_restore(&command->scale));
}

void arx_read_bulk_command(const struct arx_command_context *context, struct arx_request request,
                           struct arx_shape_command *result)
{
    const struct arx_command *command = read_request_bytes(&request, sizeof *command);

    if (command->kind != ARX_COMMAND_SHAPE)
        reject_request(&request, "is bulk, but has no shape");
    read_shape(context, &request, command, result);
}

/* Returns the buffer for the caller's side of a transfer. For a get, this is new space in the
 * reply. For a put or accumulate, it is the data that comes next in the request. */
static char *caller_side_buffer(struct arx_request *request, struct arx_reply *reply,
                                enum arx_op op, size_t bytes)
{
    return op == ARX_GET ? extend_reply(request, reply, bytes) : read_request_bytes(request, bytes);
}

static void execute_row(const struct arx_command_context *context, struct arx_request *request,
                        const struct arx_command *command, struct arx_reply *reply)
{
    const struct arx_scale scale = check_command_and_read_scale(request, command);
    const struct arx_mapping mapping =
        checked_mapping_of(context, request, command, arx_byte_range_of_row(command->bytes));
    char *data = caller_side_buffer(request, reply, command->op, command->bytes);

    /* If this get is the request's last command and its only result, send the reply straight from
     * the target memory. A later write may then change the memory before MPI has read it. That is
     * allowed, because ARMCI does not order a write after a get that is still in flight. */
    if (command->op == ARX_GET && command->bytes >= MIN_ZERO_COPY_BYTES && data == reply->data &&
        request->next == request->end && command->may_pin)
        reply->data = arx_mapping_at(&mapping, command->position);
    else
        arx_shm_transfer_row(command->op, mapping, command->position, data, command->bytes, scale);
}

ARX_NOINLINE static void execute_segments(const struct arx_command_context *context,
                                          struct arx_request *request,
                                          const struct arx_command *command,
                                          struct arx_reply *reply)
{
    const struct arx_scale scale = check_command_and_read_scale(request, command);
    const size_t bytes = command->bytes;
    const size_t position = command->position;
    const bool is_get = command->op == ARX_GET;
    /* Each segment has an entry in the request: its offset, and then its data if it is a write. */
    const size_t entry_bytes = sizeof(uint32_t) + (is_get ? 0 : bytes);
    void *remote[SEGMENTS_PER_BATCH];
    void *local[SEGMENTS_PER_BATCH];

    for (size_t done = 0; done < command->count; done += SEGMENTS_PER_BATCH) {
        const struct arx_segment_list list = {
            remote, local, arx_min(command->count - done, SEGMENTS_PER_BATCH), bytes};
        char *entries = read_request_bytes(request, list.count * entry_bytes);
        char *data =
            is_get ? extend_reply(request, reply, list.count * bytes) : entries + sizeof(uint32_t);
        size_t max_offset = 0;

        for (size_t i = 0; i < list.count; i++) {
            uint32_t segment_offset;

            memcpy(&segment_offset, entries + i * entry_bytes, sizeof segment_offset);
            max_offset = arx_max(max_offset, segment_offset);
            remote[i] = (void *)(uintptr_t)(position + segment_offset);
            local[i] = data + i * (is_get ? bytes : entry_bytes);
        }
        arx_shm_transfer_segments(command->op,
                                  checked_mapping_of(context, request, command,
                                                     arx_byte_range_of_row(max_offset + bytes)),
                                  0, &list, scale);
    }
}

/* Tries to delay the reply to a mutex request until the caller's turn, and returns whether it did.
 * The reply can be delayed only if the mutex command is the last in its request, and no other
 * command has put a result in the reply. */
static bool try_to_delay_reply(struct arx_command_context *context,
                               const struct arx_request *request, const struct arx_reply *reply,
                               struct arx_waiter waiter)
{
    if (reply->length > 0 || request->next < request->end)
        return false;
    waiter.since = arx_clock_now();
    waiter.caller = request->caller;
    waiter.sequence = request->header.sequence;
    if (!arx_waiters_add(&context->waiters, waiter))
        return false;
    arx_attachments_hold(&context->attachments, waiter.key);
    return true;
}

static void execute_rmw(struct arx_command_context *context, struct arx_request *request,
                        const struct arx_command *command, struct arx_reply *reply)
{
    struct arx_rmw rmw = {command->update, command->type == ARX_LONG ? sizeof(long) : sizeof(int),
                          command->operand, 0};
    const bool is_ticket = command->kind == ARX_COMMAND_TICKET;
    const bool is_aligned_long = command->type == ARX_LONG && command->position % sizeof(long) == 0;

    if (ARX_UNLIKELY(command->update >= ARX_UPDATE_COUNT || command->type > ARX_LONG ||
                     (rmw.update == ARX_ADD_TO_COUNTER ? !is_aligned_long : is_ticket)))
        reject_request(request, "has a wrong read-modify-write");
    if (rmw.update == ARX_COMPARE_SWAP)
        rmw.comparand = *(long *)read_request_bytes(request, sizeof(long));
    const struct arx_mapping mapping =
        checked_mapping_of(context, request, command, arx_byte_range_of_row(rmw.bytes));
    const long old = arx_shm_rmw(mapping, command->position, rmw);
    const void *word = arx_mapping_at(&mapping, command->position);

    if (is_ticket && try_to_delay_reply(context, request, reply,
                                        (struct arx_waiter){word, old, .key = command->key}))
        reply->is_delayed = true;
    else if (command->kind != ARX_COMMAND_RMW_NO_RESULT)
        arx_word_store(extend_reply(request, reply, rmw.bytes), rmw.bytes, old);
}

ARX_NOINLINE static void execute_control(struct arx_command_context *context,
                                         struct arx_request *request,
                                         const struct arx_command *command, struct arx_reply *reply)
{
    struct arx_attach_result attach_result;

    switch (command->kind) {
    case ARX_COMMAND_ATTACH:
        attach_result = arx_attachments_attach(&context->attachments, request->caller);
        memcpy(extend_reply(request, reply, sizeof attach_result), &attach_result,
               sizeof attach_result);
        break;
    case ARX_COMMAND_DETACH:
        if (attachment_of(context, request, command)->owner != request->caller)
            reject_request(request, "frees another rank's memory");
        arx_attachments_detach(&context->attachments, attachment_of(context, request, command));
        break;
    case ARX_COMMAND_RECEIVE_DESCRIPTORS:
        arx_attachments_receive_descriptors(&context->attachments);
        break;
    case ARX_COMMAND_REPORT_LOAD:
        memcpy(extend_reply(request, reply, sizeof context->load), &context->load,
               sizeof context->load);
        context->is_timed = true;
        break;
    case ARX_COMMAND_NOOP:
        break;
    case ARX_COMMAND_EXPEDITE:
        reply->expedited_sequence = (int)(command->operand % ARX_SEQUENCE_MODULUS);
        break;
    default:
        reject_request(request, "has an unknown command");
    }
}

ARX_FLATTEN struct arx_reply arx_execute(struct arx_command_context *context,
                                         struct arx_request request, char *buffer)
{
    struct arx_reply reply = {buffer, 0, false, -1};

    for (; request.next < request.end;
         request.next = (char *)arx_round_up_to_8((uintptr_t)request.next)) {
        const struct arx_command *command = read_request_bytes(&request, sizeof *command);
        struct arx_shape_command shape_command;

        if (command->kind == ARX_COMMAND_SHAPE && command->count == 0) {
            execute_row(context, &request, command, &reply);
        } else if (command->kind == ARX_COMMAND_SHAPE) {
            read_shape(context, &request, command, &shape_command);
            arx_execute_shape(&shape_command, caller_side_buffer(&request, &reply, shape_command.op,
                                                                 shape_command.shape.bytes));
        } else if (command->kind == ARX_COMMAND_SEGMENTS) {
            execute_segments(context, &request, command, &reply);
        } else if (command->kind <= ARX_COMMAND_TICKET) {
            execute_rmw(context, &request, command, &reply);
        } else {
            execute_control(context, &request, command, &reply);
        }
    }
    return reply;
}
