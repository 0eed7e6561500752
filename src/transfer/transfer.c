#include "transfer/transfer.h"

#include "profile/record.h"

const struct arx_address_argument arx_src_argument = {"src", false};
const struct arx_address_argument arx_dst_argument = {"dst", true};

void arx_transfer_zero_bytes(enum arx_op op, int proc)
{
    arx_world_require_rank(proc, "proc");
    arx_progress_periodically();
    arx_profile_end_transfer(op, proc, 0, arx_profile_begin());
}

void arx_transfer_route(const struct arx_transfer_args *args, const struct arx_region *region,
                        const struct arx_shape *shape)
{
    const double began = arx_profile_begin();
    const enum arx_op op = args->op;
    struct arx_transfer transfer;

    arx_transfer_init(&transfer, op, region,
                      arx_region_offset(region, arx_transfer_remote_address(args)),
                      arx_transfer_local_address(args));
    transfer.scale.type = args->scale.type;
    transfer.scale.factor = args->scale.factor;
    transfer.reach = arx_shape_byte_range(shape, arx_op_remote_side(op));
    transfer.shape = shape;
    transfer.is_blocking = !args->is_nonblocking;
    transfer.is_by_value = args->is_by_value;
    arx_progress_before_routing(arx_route_is_direct(region, op), args->proc);
    arx_route_transfer(&transfer, args->handle);
    arx_profile_end_transfer(op, args->proc, shape->bytes, began);
}
