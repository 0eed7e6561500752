/* Handles, waits and fences. */
#ifndef ARX_COMPLETION_H
#define ARX_COMPLETION_H

#include "armci.h"
#include "path/dirty.h"

/* Notes in `handle`, which may be NULL, the operation just issued. Needs arx_rma_lock. */
void arx_handle_add(armci_hdl_t *handle, int proc);

static inline bool arx_handle_is_empty(const armci_hdl_t *handle)
{
    return handle == NULL || handle->opaque[0] == 0;
}

/* Complete a handle locally and empty it; the test only if that needs no waiting. */
void arx_handle_wait(armci_hdl_t *handle);
bool arx_handle_test(armci_hdl_t *handle);

void arx_wait_rank(int proc);
void arx_wait_all(void);

void arx_fence_group(const struct arx_group *group);

void arx_flush_rank(int proc);
void arx_flush_all(void);

/* The memory barrier completes direct writes, and the flush the others. */
ARX_INLINE void arx_fence(int proc)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (ARX_UNLIKELY(arx_dirty_at(proc)))
        arx_flush_rank(proc);
}

ARX_INLINE void arx_fence_all(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (ARX_UNLIKELY(arx_dirty_any()))
        arx_flush_all();
}

#endif
