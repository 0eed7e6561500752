#include "malloc/memget.h"

#include "base/locks.h"
#include "base/settings.h"
#include "malloc/malloc.h"
#include "procs/group.h"

/* The entry of `idlist` that holds the heap's address on the segment's maker. */
#define MAKERS_BASE 0

#define SEGMENT_ALIGNMENT 64

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct arx_allocation *heap;
static size_t capacity;
static struct arx_extents segments;

void arx_heap_start(void)
{
    capacity = (size_t)arx_settings[ARX_MEMGET_HEAP];
    heap = arx_memory_require(capacity, "ARMCI_MEMGET_HEAP");
    arx_extents_init(&segments, capacity, 1);
    arx_arenas.advertised = heap;
}

static void remove_segment(struct arx_extent *segment)
{
    arx_extents_remove(&segments, segment);
    arx_table_free(segment);
}

void arx_heap_stop(void)
{
    arx_arenas.advertised = NULL;
    for (struct arx_extent *segment; (segment = arx_extents_next(&segments.head)) != NULL;)
        remove_segment(segment);
}

void arx_heap_alloc(size_t bytes, armci_meminfo_t *info)
{
    const size_t length = arx_round_up(bytes, SEGMENT_ALIGNMENT);
    struct arx_extent *segment = arx_table_new(1, sizeof *segment);

    if (bytes == 0)
        arx_fail("bytes is 0, but must be positive");
    arx_thread_lock(&lock);
    if (bytes > capacity || length > arx_extents_largest_fit(&segments))
        arx_fail("bytes is %zu, for which the heap of %zu bytes has no space; raise "
                 "ARMCI_MEMGET_HEAP",
                 bytes, capacity);
    arx_extents_insert(&segments, segment, length);
    const size_t offset = segment->start;
    arx_thread_unlock(&lock);

    char *base = arx_allocation_base(heap, arx_world.rank);
    /* Clients use `armci_addr` for every rank outside their domain, even one on the same node. */
    const bool is_ambiguous = arx_world.sharing &&
                              arx_settings[ARX_TOPOLOGY] != ARX_TOPOLOGY_FLAT &&
                              arx_world.domain_size < arx_world.node_size;

    *info = (armci_meminfo_t){
        (char *)((uintptr_t)base + offset + (is_ambiguous ? ARX_OWNERS_ADDRESS : 0)), base + offset,
        bytes, arx_world.rank, .idlist[MAKERS_BASE] = (long)base};
}

static size_t offset_of(const armci_meminfo_t *info)
{
    const size_t offset = (uintptr_t)info->addr - (uintptr_t)info->idlist[MAKERS_BASE];

    arx_world_require_rank(info->cpid, "cpid");
    if (heap == NULL || offset > capacity)
        arx_fail("addr is %p, which does not come from ARMCI_Memget", (void *)info->addr);
    return offset;
}

void arx_heap_free(const armci_meminfo_t *info)
{
    const size_t offset = offset_of(info);

    if (info->cpid != arx_world.rank)
        return;
    arx_thread_lock(&lock);
    struct arx_extent *segment = arx_extents_find(&segments, offset);
    if (segment == NULL)
        arx_fail("addr is %p, which has been freed already", (void *)info->addr);
    remove_segment(segment);
    arx_thread_unlock(&lock);
}

void *arx_heap_translate(const armci_meminfo_t *info)
{
    const size_t offset = offset_of(info);

    return arx_allocation_base(heap, info->cpid) + offset;
}
