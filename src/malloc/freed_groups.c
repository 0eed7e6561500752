#include "malloc/freed_groups.h"

#include "memory/allocator.h"

#include <string.h>

/* A queue of freed groups is an array of these entries, with the newest first. An entry names its
 * group by serial number, because the group may have been destroyed since. A group may have several
 * entries; only the entry whose `use_count` equals the group's `last_use` is current. */
struct queue_entry {
    uintptr_t serial;
    unsigned long use_count;
};

/* This queue holds the freed groups that the program has used most recently. They are kept because
 * the program may use them again. */
static struct queue_entry recently_used[8];

/* This queue holds older freed groups whose remaining allocations all have size 0. Such a group is
 * kept because the program may still free one of those allocations, which needs the group. The
 * queue is bounded because the program may also never free them, since their pointers are NULL. */
static struct queue_entry with_empty_allocations[128];

static void destroy_group(struct arx_group *group)
{
    arx_group_memory_destroy(group);
    arx_group_free(group);
}

/* Puts a group at the front of a queue, and drops the queue's oldest entry. Returns the group of
 * the dropped entry, or NULL if that group no longer exists or has a newer entry. */
static struct arx_group *push_and_drop_oldest(struct queue_entry *queue, size_t length,
                                              struct arx_group *group)
{
    const struct queue_entry oldest = queue[length - 1];

    memmove(queue + 1, queue, (length - 1) * sizeof *queue);
    queue[0] = (struct queue_entry){group->serial, ++group->last_use};
    group = arx_group_find(oldest.serial);
    return group != NULL && group->last_use == oldest.use_count ? group : NULL;
}

void arx_freed_group_was_used(struct arx_group *group)
{
    struct arx_group *expired =
        push_and_drop_oldest(recently_used, ARX_COUNT_OF(recently_used), group);

    if (expired != NULL && expired->allocations_alive == 0 && expired->empty_allocations > 0)
        expired = push_and_drop_oldest(with_empty_allocations, ARX_COUNT_OF(with_empty_allocations),
                                       expired);
    /* Destroy the group that dropped out of the queue, unless it still owns memory. A group that
     * owns memory enters the queue again when the program frees that memory. */
    if (expired != NULL && expired->allocations_alive == 0)
        destroy_group(expired);
}

bool arx_group_free_when_unused(struct arx_group *group)
{
    if (group->allocations_alive == 0 && group->empty_allocations == 0) {
        destroy_group(group);
        return true;
    }
    group->is_freed = true;
    arx_freed_group_was_used(group);
    return false;
}
