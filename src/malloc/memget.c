#include "malloc/memget.h"

#include "base/locks.h"
#include "base/settings.h"
#include "malloc/malloc.h"
#include "procs/group.h"

#define SEGMENT_ALIGNMENT 64

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct arx_allocation *heap;
static size_t capacity;
static struct arx_extents segments;

void arx_memget_start(void)
{
    capacity = (size_t)arx_settings[ARX_MEMGET_HEAP];
    heap = arx_memory_allocate_internal_or_fail(capacity, "ARMCI_MEMGET_HEAP");
    arx_extents_init(&segments, capacity, 1);
}

static void remove_segment(struct arx_extent *segment)
{
    arx_extents_remove(&segments, segment);
    arx_table_free(segment);
}

void arx_memget_stop(void)
{
    for (struct arx_extent *segment; (segment = arx_extents_next(&segments.head)) != NULL;)
        remove_segment(segment);
}

void arx_memget_alloc(size_t bytes, armci_meminfo_t *info)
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

    char *address = arx_allocation_base(heap, arx_world.rank) + offset;

    *info = (armci_meminfo_t){
        .armci_addr = address, .addr = address, .size = bytes, .cpid = arx_world.rank};
}

/* Returns the offset of a segment within the heap of the rank that owns it. Ends the job if the
 * segment's address is outside that heap. */
static size_t checked_heap_offset(const armci_meminfo_t *info)
{
    arx_world_require_rank(info->cpid, "cpid");
    const size_t offset =
        heap != NULL ? (uintptr_t)info->addr - (uintptr_t)arx_allocation_base(heap, info->cpid)
                     : SIZE_MAX;

    if (offset >= capacity)
        arx_fail("addr is %p, which does not come from ARMCI_Memget", (void *)info->addr);
    return offset;
}

void arx_memget_free(const armci_meminfo_t *info)
{
    const size_t offset = checked_heap_offset(info);

    if (info->cpid != arx_world.rank)
        return;
    arx_thread_lock(&lock);
    struct arx_extent *segment = arx_extents_find(&segments, offset);
    if (segment == NULL)
        arx_fail("addr is %p, which has been freed already", (void *)info->addr);
    remove_segment(segment);
    arx_thread_unlock(&lock);
}

void *arx_memget_checked_address(const armci_meminfo_t *info)
{
    checked_heap_offset(info);
    return info->addr;
}
