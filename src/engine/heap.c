#include "engine/heap.h"

#include "base/locks.h"
#include "base/settings.h"
#include "engine/memory.h"
#include "procs/world.h"

/* The entry of `idlist` that holds the heap's address on the segment's maker. */
#define MAKERS_BASE 0

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct arx_allocation *heap;
static size_t capacity;
static struct arx_intervals segments;

void arx_heap_start(void)
{
    capacity = (size_t)arx_settings[ARX_MEMGET_HEAP];
    heap = arx_memory_require(capacity, "ARMCI_MEMGET_HEAP");
    /* Clients use `armci_addr` for every rank outside their domain, even one on the same node. */
    arx_place_advertised = heap;
}

void arx_heap_stop(void)
{
    arx_place_advertised = NULL;
    arx_intervals_clear(&segments);
}

void arx_heap_take(size_t bytes, armci_meminfo_t *info)
{
    const size_t length = arx_round_up(bytes, ARX_CACHE_LINE);
    size_t offset;

    if (bytes == 0)
        arx_fail("bytes is 0, but must be positive");
    arx_thread_lock(&lock);
    if (bytes > capacity || !arx_intervals_find_gap(&segments, length, capacity, &offset))
        arx_fail("bytes is %zu, for which the heap of %zu bytes has no room; raise "
                 "ARMCI_MEMGET_HEAP",
                 bytes, capacity);
    arx_intervals_insert(&segments, (struct arx_interval){.start = offset, .length = length});
    arx_thread_unlock(&lock);

    char *base = arx_allocation_base(heap, arx_world.rank);
    *info = (armci_meminfo_t){base + offset, base + offset, bytes, arx_world.rank,
                              .idlist[MAKERS_BASE] = (long)base};
}

static size_t offset_of(const armci_meminfo_t *info)
{
    const size_t offset = (uintptr_t)info->addr - (uintptr_t)info->idlist[MAKERS_BASE];

    arx_world_require_rank(info->cpid, "cpid");
    if (heap == NULL || offset > capacity)
        arx_fail("addr is %p, which does not come from ARMCI_Memget", (void *)info->addr);
    return offset;
}

void arx_heap_give_back(const armci_meminfo_t *info)
{
    const size_t offset = offset_of(info);

    if (info->cpid != arx_world.rank)
        return;
    arx_thread_lock(&lock);
    const struct arx_interval *segment = arx_intervals_find(&segments, offset);
    if (segment == NULL)
        arx_fail("addr is %p, which has been freed already", (void *)info->addr);
    arx_intervals_remove(&segments, segment->start);
    arx_thread_unlock(&lock);
}

void *arx_heap_translate(const armci_meminfo_t *info)
{
    const size_t offset = offset_of(info);

    return arx_allocation_base(heap, info->cpid) + offset;
}
