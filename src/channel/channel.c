#include "channel/channel.h"

#include <assert.h>

void arx_channel_init(struct arx_channel *channel, const struct arx_channel_ops *ops, int slots)
{
    channel->ops = ops;
    channel->by_slot = arx_table_new((size_t)slots, sizeof(void *));
}

void arx_channel_free(struct arx_channel *channel)
{
    assert(channel->targets == NULL && channel->pending == 0 && channel->staging.bytes_in_use == 0);
    ARX_FREE_LIST_DESTROY(channel->free_targets);
    arx_staging_destroy(&channel->staging);
    arx_table_free((void *)channel->by_slot);
    free(channel);
}

void *arx_channel_add_target(struct arx_channel *channel, int proc, size_t bytes)
{
    struct arx_target *target =
        channel->free_targets != NULL ? channel->free_targets : arx_new(1, bytes);

    channel->free_targets = target->next;
    *target = (struct arx_target){channel->targets, NULL,
                                  channel->slot_of != NULL ? channel->slot_of[proc] : proc,
                                  arx_rank_bit(proc)};
    memset(target + 1, 0, bytes - sizeof *target);
    if (channel->targets != NULL)
        channel->targets->previous = target;
    channel->targets = target;
    channel->target_count++;
    atomic_store_explicit(&channel->by_slot[target->slot], target, memory_order_release);
    return target;
}
