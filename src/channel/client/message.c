#include "channel/client/message.h"

#include "shape/kernels.h"

void arx_message_expect_shape(struct arx_message *message, char *address,
                              const struct arx_shape *shape)
{
    union arx_destination *first = &message->destinations[message->destination_count];

    arx_message_expect_row(message, address, shape->bytes);
    if (arx_shape_is_dense(shape, ARX_DST))
        return;
    first->row_bytes = (uint32_t)shape->count[0];
    first->levels = shape->levels;
    for (int level = 1; level <= shape->levels; level++)
        message->destinations[message->destination_count++].level = (struct arx_level){
            (uint32_t)shape->count[level], (int32_t)shape->stride[ARX_DST][level]};
}

/* Copies one result from `packed` to its strided destination, and returns the result's length in
 * bytes. */
static size_t unpack_strided(const union arx_destination *destination, const char *packed)
{
    struct arx_shape shape;

    arx_shape_set_row(&shape, destination->row_bytes);
    for (int level = 1; level <= destination->levels; level++)
        arx_shape_repeat(&shape, destination[level].level.count, (ptrdiff_t)shape.bytes,
                         destination[level].level.stride);
    arx_kernel_run(arx_kernels->copy, NULL, &shape, destination->address, packed);
    return shape.bytes;
}

void arx_message_unpack_reply(const struct arx_message *message)
{
    const union arx_destination *end = message->destinations + message->destination_count;
    const char *packed = message->reply_data;

    for (const union arx_destination *next = message->destinations; next < end; next++)
        if (next->levels > 0) {
            packed += unpack_strided(next, packed);
            next += next->levels;
        } else {
            arx_copy_row(next->address, packed, next->row_bytes);
            packed += next->row_bytes;
        }
}
