#include "transfer/atomics.h"

#include "channel/ticket.h"
#include "profile/record.h"

const struct arx_address_argument arx_word_argument = {"prem", true};

ARX_INLINE void init_rmw_transfer(struct arx_transfer *transfer, const struct arx_region *region,
                                  size_t offset, struct arx_rmw rmw, void *old)
{
    arx_transfer_init(transfer, ARX_RMW, region, offset, old);
    transfer->reach = arx_byte_range_of_row(rmw.bytes);
    transfer->rmw = rmw;
    transfer->is_blocking = true;
}

ARX_INLINE void poll_and_route(struct arx_transfer *transfer, armci_hdl_t *handle)
{
    arx_progress_before_routing(arx_route_is_direct(transfer->region, ARX_RMW),
                                transfer->region->proc);
    arx_route_transfer(transfer, handle);
}

long arx_atomic_send(const struct arx_region *region, size_t offset, struct arx_rmw rmw)
{
    struct arx_transfer transfer;
    long old = 0;

    init_rmw_transfer(&transfer, region, offset, rmw, &old);
    poll_and_route(&transfer, NULL);
    return arx_word_load(&old, rmw.bytes);
}

long arx_atomic_send_profiled(const struct arx_region *region, size_t offset, struct arx_rmw rmw)
{
    const double began = arx_profile_begin();
    const long old = arx_atomic_send(region, offset, rmw);

    if (rmw.update != ARX_ADD_TO_COUNTER)
        arx_profile_end_transfer(ARX_RMW, region->proc, rmw.bytes, began);
    return old;
}

void arx_atomic_start(int proc, void *remote, struct arx_rmw rmw, void *old, armci_hdl_t *handle)
{
    const double began = arx_profile_begin();
    const struct arx_region *region =
        arx_region_find(proc, remote, arx_byte_range_of_row(rmw.bytes), &arx_word_argument);
    struct arx_transfer transfer;

    init_rmw_transfer(&transfer, region, arx_region_offset(region, remote), rmw, old);
    transfer.is_blocking = false;
    poll_and_route(&transfer, handle);
    arx_profile_end_transfer(ARX_RMW, proc, rmw.bytes, began);
}

long arx_atomic_draw_ticket(const struct arx_region *region, size_t offset)
{
    struct arx_transfer transfer;
    long old = 0;

    init_rmw_transfer(&transfer, region, offset,
                      (struct arx_rmw){ARX_ADD_TO_COUNTER, sizeof(long), ARX_QUEUED_UNIT, 0}, &old);
    transfer.awaits_turn = true;
    poll_and_route(&transfer, NULL);
    return old;
}

void arx_atomic_add_no_result(const struct arx_region *region, size_t offset, long amount)
{
    struct arx_transfer transfer;
    long old = 0;

    init_rmw_transfer(&transfer, region, offset,
                      (struct arx_rmw){ARX_ADD_TO_COUNTER, sizeof(long), amount, 0}, &old);
    transfer.ignores_result = true;
    poll_and_route(&transfer, NULL);
}
