/* This file defines the public calls that complete operations: the calls on handles, the waits, the
 * fences and ARMCI_Barrier. */
#include "api/entry.h"

#include "runtime/profiling.h"
#include "sync/barrier.h"
#include "transfer/fence.h"

void PARMCI_INIT_HANDLE(armci_hdl_t *handle)
{
    if (handle != NULL)
        *handle = (armci_hdl_t){{0, 0}};
}

void PARMCI_SET_AGGREGATE_HANDLE(armci_hdl_t *handle)
{
    if (handle != NULL)
        arx_handle_set_aggregates(handle, true);
}

void PARMCI_UNSET_AGGREGATE_HANDLE(armci_hdl_t *handle)
{
    if (handle != NULL)
        arx_handle_set_aggregates(handle, false);
}

int PARMCI_Wait(armci_hdl_t *handle)
{
    ARX_ENTER_RUNNING();
    ARX_PROFILED(ARX_ACTIVITY_WAIT, arx_complete_handle(handle, true));
    return 0;
}

int PARMCI_Test(armci_hdl_t *handle)
{
    bool done;

    ARX_ENTER_RUNNING();
    ARX_PROFILED(ARX_ACTIVITY_WAIT, done = arx_complete_handle(handle, false));
    return done ? 0 : 1;
}

int PARMCI_WaitProc(int proc)
{
    ARX_ENTER();
    arx_world_require_rank(proc, "proc");
    ARX_PROFILED(ARX_ACTIVITY_WAIT, arx_wait_for_ranks(arx_one_rank(proc)));
    return 0;
}

int PARMCI_WaitAll(void)
{
    ARX_ENTER_RUNNING();
    ARX_PROFILED(ARX_ACTIVITY_WAIT, arx_wait_for_ranks(ARX_ALL_RANKS));
    return 0;
}

void PARMCI_Fence(int proc)
{
    ARX_ENTER();
    arx_world_require_rank(proc, "proc");
    ARX_PROFILED(ARX_ACTIVITY_FENCE, arx_fence(proc));
}

void PARMCI_GroupFence(ARMCI_Group *group)
{
    ARX_ENTER();
    ARX_PROFILED(ARX_ACTIVITY_FENCE, arx_fence_group(arx_group_argument(group)));
}

void PARMCI_AllFence(void)
{
    ARX_ENTER_RUNNING();
    ARX_PROFILED(ARX_ACTIVITY_FENCE, arx_fence_all());
}

void PARMCI_Barrier(void)
{
    ARX_ENTER_RUNNING();
    if (ARX_UNLIKELY(arx_profile_is_on)) {
        arx_profile_world_barrier();
        return;
    }
    arx_fence_all();
    arx_barrier(arx_world.group);
}

void PARMCIX_Progress(void)
{
    ARX_ENTER_RUNNING();
    ARX_PROFILED(ARX_ACTIVITY_PROGRESS, arx_progress());
}

ARX_DEFINE_PUBLIC_NAMES(ARX_COMPLETION_CALLS)
