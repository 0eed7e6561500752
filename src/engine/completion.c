/* A handle names targets, not operations, and refers to no table. So there may be any number of
 * them, none has to be waited for, and an uninitialised one costs at worst a needless flush.
 *
 *   opaque[0]   opaque[1]
 *   0           -                                       empty
 *   rank + 1    the target's epoch at the last issue    done once the epoch has moved on
 *   SEVERAL     one bit for each rank modulo 32
 */
#include "engine/completion.h"

#include "procs/world.h"

#define SEVERAL (-1)
#define EVERY_RANK UINT32_MAX

static uint32_t bit_of(int proc)
{
    return UINT32_C(1) << (proc % 32);
}

/* The one target at which the handle is still pending, or -1. */
static int single_target(const armci_hdl_t *handle)
{
    if (handle->opaque[0] <= 0 || handle->opaque[0] > arx_world.size)
        return -1;
    const int proc = handle->opaque[0] - 1;
    return arx_targets[proc].epoch == (uint32_t)handle->opaque[1] ? proc : -1;
}

static uint32_t several_targets(const armci_hdl_t *handle)
{
    return handle->opaque[0] == SEVERAL ? (uint32_t)handle->opaque[1] : 0;
}

void arx_handle_add(armci_hdl_t *handle, int proc)
{
    if (handle == NULL)
        return;
    const int earlier = single_target(handle);
    const uint32_t others =
        earlier >= 0 && earlier != proc ? bit_of(earlier) : several_targets(handle);

    if (others != 0)
        *handle = (armci_hdl_t){{SEVERAL, (int)(others | bit_of(proc))}};
    else
        *handle = (armci_hdl_t){{proc + 1, (int)arx_targets[proc].epoch}};
}

static bool finish_target(int proc, bool may_wait)
{
    if (!may_wait && !arx_dirty_probe(proc))
        return false;
    arx_dirty_complete(proc);
    return true;
}

static bool finish_targets(uint32_t ranks, bool may_wait)
{
    bool done = true;

    for (int position = arx_dirty_count - 1; ranks != 0 && position >= 0; position--)
        if (ranks & bit_of(arx_dirty_target(position)))
            done &= finish_target(arx_dirty_target(position), may_wait);
    return done;
}

static bool finish_handle(armci_hdl_t *handle, bool may_wait)
{
    arx_thread_lock(&arx_rma_lock);
    const int proc = single_target(handle);
    const bool done = proc >= 0 ? finish_target(proc, may_wait)
                                : finish_targets(several_targets(handle), may_wait);
    arx_thread_unlock(&arx_rma_lock);
    if (done)
        *handle = (armci_hdl_t){{0, 0}};
    return done;
}

void arx_handle_wait(armci_hdl_t *handle)
{
    if (!arx_handle_is_empty(handle))
        finish_handle(handle, true);
}

bool arx_handle_test(armci_hdl_t *handle)
{
    return arx_handle_is_empty(handle) || finish_handle(handle, false);
}

void arx_wait_rank(int proc)
{
    arx_thread_lock(&arx_rma_lock);
    arx_dirty_complete(proc);
    arx_thread_unlock(&arx_rma_lock);
}

void arx_wait_all(void)
{
    arx_thread_lock(&arx_rma_lock);
    finish_targets(EVERY_RANK, true);
    arx_thread_unlock(&arx_rma_lock);
}

void arx_flush_rank(int proc)
{
    arx_thread_lock(&arx_rma_lock);
    arx_dirty_flush(proc);
    arx_thread_unlock(&arx_rma_lock);
}

void arx_flush_all(void)
{
    arx_thread_lock(&arx_rma_lock);
    arx_dirty_flush_all();
    arx_thread_unlock(&arx_rma_lock);
}

void arx_fence_group(const struct arx_group *group)
{
    atomic_thread_fence(memory_order_seq_cst);
    for (int member = 0; member < group->size && arx_dirty_any(); member++)
        if (arx_dirty_at(group->world_ranks[member]))
            arx_flush_rank(group->world_ranks[member]);
}
