/* This file defines the public calls that allocate and free memory, and the calls that begin and
 * end direct access to it. */
#include "api/entry.h"

#include "malloc/malloc.h"
#include "malloc/memget.h"
#include "sync/barrier.h"

static int allocate(struct arx_group *group, void **ptrs, armci_size_t bytes)
{
    bool allocated;

    arx_require_pointer(ptrs, "ptrs");
    ARX_PROFILED(ARX_ACTIVITY_MALLOC,
                 allocated = arx_memory_allocate(group, arx_require_size(bytes, "bytes"), ptrs));
    return allocated ? 0 : 1;
}

static int release(struct arx_group *group, void *ptr)
{
    ARX_PROFILED(ARX_ACTIVITY_FREE, arx_memory_free(group, ptr));
    return 0;
}

int PARMCI_Malloc(void **ptrs, armci_size_t bytes)
{
    ARX_ENTER_RUNNING();
    return allocate(arx_world.group, ptrs, bytes);
}

int PARMCI_Malloc_group(void **ptrs, armci_size_t bytes, ARMCI_Group *group)
{
    ARX_ENTER();
    return allocate(arx_own_group_argument(group), ptrs, bytes);
}

int PARMCI_Malloc_memdev(void **ptrs, armci_size_t bytes, const char *device)
{
    (void)device;
    ARX_ENTER_RUNNING();
    return allocate(arx_world.group, ptrs, bytes);
}

int PARMCI_Malloc_group_memdev(void **ptrs, armci_size_t bytes, ARMCI_Group *group,
                               const char *device)
{
    (void)device;
    ARX_ENTER();
    return allocate(arx_own_group_argument(group), ptrs, bytes);
}

int PARMCI_Free(void *ptr)
{
    ARX_ENTER_RUNNING();
    return release(arx_world.group, ptr);
}

int PARMCI_Free_group(void *ptr, ARMCI_Group *group)
{
    ARX_ENTER();
    return release(arx_own_group_argument(group), ptr);
}

int PARMCI_Free_memdev(void *ptr)
{
    ARX_ENTER_RUNNING();
    return release(arx_world.group, ptr);
}

void *PARMCI_Malloc_local(armci_size_t bytes)
{
    ARX_ENTER();
    const size_t size = arx_require_size(bytes, "bytes");
    return size > 0 ? aligned_alloc(ARX_CACHE_LINE, arx_round_up(size, ARX_CACHE_LINE)) : NULL;
}

int PARMCI_Free_local(void *ptr)
{
    free(ptr);
    return 0;
}

void PARMCI_Set_shm_limit(unsigned long bytes)
{
    (void)bytes;
}

void PARMCI_Access_begin(void *ptr)
{
    (void)ptr;
    ARX_ENTER_RUNNING();
    arx_memory_barrier();
}

void PARMCI_Access_end(void *ptr)
{
    (void)ptr;
    ARX_ENTER_RUNNING();
    arx_memory_barrier();
}

void PARMCI_Memget(size_t bytes, armci_meminfo_t *info, int flags)
{
    (void)flags;
    ARX_ENTER_RUNNING();
    arx_require_pointer(info, "info");
    arx_memget_alloc(bytes, info);
}

void *PARMCI_Memat(armci_meminfo_t *info, long offset)
{
    (void)offset;
    ARX_ENTER_RUNNING();
    arx_require_pointer(info, "info");
    return arx_memget_checked_address(info);
}

void PARMCI_Memdt(armci_meminfo_t *info, long offset)
{
    (void)info, (void)offset;
}

void PARMCI_Memctl(armci_meminfo_t *info)
{
    ARX_ENTER_RUNNING();
    arx_require_pointer(info, "info");
    arx_memget_free(info);
}

ARX_DEFINE_PUBLIC_NAMES(ARX_MEMORY_CALLS)
