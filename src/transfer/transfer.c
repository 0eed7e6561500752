#include "transfer/transfer.h"

#include "profile/record.h"

const struct arx_role arx_src_role = {"src", false};
const struct arx_role arx_dst_role = {"dst", true};

void arx_transfer_nothing(enum arx_op op, int proc)
{
    arx_world_require_rank(proc, "proc");
    arx_progress_periodically();
    arx_profile_end_transfer(op, proc, 0, arx_profile_begin());
}

void arx_transfer_route(const struct arx_transfer *transfer, const struct arx_region *region,
                        const struct arx_shape *shape)
{
    const double began = arx_profile_begin();
    const enum arx_op op = transfer->op;
    struct arx_move move;

    arx_move_init(&move, op, region, arx_region_offset(region, arx_transfer_remote(transfer)),
                  arx_transfer_local(transfer));
    move.scale.type = transfer->scale.type;
    move.scale.factor = transfer->scale.factor;
    move.reach = arx_shape_reach(shape, arx_op_remote_side(op));
    move.shape = shape;
    move.is_blocking = !transfer->is_nonblocking;
    move.is_by_value = transfer->is_by_value;
    arx_progress_before_routing(arx_route_is_direct(region, op), transfer->proc);
    arx_route_move(&move, transfer->handle);
    arx_profile_end_transfer(op, transfer->proc, shape->bytes, began);
}
