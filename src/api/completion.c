#include "api/entry.h"

#include "engine/barrier.h"
#include "engine/completion.h"
#include "engine/progress.h"

void PARMCI_INIT_HANDLE(armci_hdl_t *handle)
{
    if (handle != NULL)
        *handle = (armci_hdl_t){{0, 0}};
}

void PARMCI_SET_AGGREGATE_HANDLE(armci_hdl_t *handle)
{
    (void)handle;
}

void PARMCI_UNSET_AGGREGATE_HANDLE(armci_hdl_t *handle)
{
    (void)handle;
}

int PARMCI_Wait(armci_hdl_t *handle)
{
    ARX_ENTER_RUNNING();
    ARX_PROFILED(ARX_WAITING, arx_handle_wait(handle));
    return 0;
}

int PARMCI_Test(armci_hdl_t *handle)
{
    bool done;

    ARX_ENTER_RUNNING();
    arx_progress_now_and_then();
    ARX_PROFILED(ARX_WAITING, done = arx_handle_test(handle));
    return done ? 0 : 1;
}

int PARMCI_WaitProc(int proc)
{
    ARX_ENTER();
    arx_world_require_rank(proc, "proc");
    ARX_PROFILED(ARX_WAITING, arx_wait_rank(proc));
    return 0;
}

int PARMCI_WaitAll(void)
{
    ARX_ENTER_RUNNING();
    ARX_PROFILED(ARX_WAITING, arx_wait_all());
    return 0;
}

void PARMCI_Fence(int proc)
{
    ARX_ENTER();
    arx_world_require_rank(proc, "proc");
    ARX_PROFILED(ARX_FENCING, arx_fence(proc));
}

void PARMCI_GroupFence(ARMCI_Group *group)
{
    ARX_ENTER();
    ARX_PROFILED(ARX_FENCING, arx_fence_group(arx_group_argument(group)));
}

void PARMCI_AllFence(void)
{
    ARX_ENTER_RUNNING();
    ARX_PROFILED(ARX_FENCING, arx_fence_all());
}

void PARMCI_Barrier(void)
{
    ARX_ENTER_RUNNING();
    ARX_PROFILED(ARX_BARRIER, (arx_fence_all(), arx_barrier(arx_world.group)));
}

void PARMCIX_Progress(void)
{
    ARX_ENTER_RUNNING();
    arx_poll();
}

ARX_PUBLISH(ARX_COMPLETION_CALLS)
