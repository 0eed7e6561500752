#include "malloc/freed_groups.h"

#include "memory/allocator.h"

#include <string.h>

/* Queues hold the serial numbers of groups, newest first. A group may have been destroyed since, or
 * be in a queue twice, so only the entry that matches its latest stamp counts. */
struct entry {
    uintptr_t serial;
    unsigned long stamp;
};

/* The freed groups that were used last. */
static struct entry recent[8];

/* Older freed groups whose only remaining allocations have a size of 0. A program may still free
 * such an allocation, which needs its group. The program may also never do so, since the
 * allocation's pointers are NULL. */
static struct entry with_empty_allocations[128];

static void destroy(struct arx_group *group)
{
    arx_group_memory_forget(group);
    arx_group_free(group);
}

/* Puts a group at the front of a queue. Returns the group that falls off the end, or NULL. */
static struct arx_group *push(struct entry *queue, size_t length, struct arx_group *group)
{
    const struct entry last = queue[length - 1];

    memmove(queue + 1, queue, (length - 1) * sizeof *queue);
    queue[0] = (struct entry){group->serial, ++group->last_use};
    group = arx_group_find(last.serial);
    return group != NULL && group->last_use == last.stamp ? group : NULL;
}

void arx_freed_group_was_used(struct arx_group *group)
{
    struct arx_group *expired = push(recent, ARX_COUNT_OF(recent), group);

    if (expired != NULL && expired->allocations_alive == 0 && expired->empty_allocations > 0)
        expired = push(with_empty_allocations, ARX_COUNT_OF(with_empty_allocations), expired);
    /* A group that still owns memory returns to the queue when that memory is freed. */
    if (expired != NULL && expired->allocations_alive == 0)
        destroy(expired);
}

bool arx_group_free_when_unused(struct arx_group *group)
{
    if (group->allocations_alive == 0 && group->empty_allocations == 0) {
        destroy(group);
        return true;
    }
    group->is_freed = true;
    arx_freed_group_was_used(group);
    return false;
}
