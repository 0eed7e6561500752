/* A handle names targets and a call id, and refers to no table. So there may be any number of them,
 * none has to be waited for, and an uninitialised one costs at worst a needless wait.
 *
 * opaque[0] holds the flags below and, under them, a rank plus 1 or a mask of ranks; 0 is empty.
 * opaque[1] holds the low bits of the call id of the last call. In an aggregate handle, half of
 * them give way to a mark that tells it from one whose garbage says that it aggregates. */
#pragma once

#include "armci.h"
#include "channel/transfer.h"

#define ARX_HANDLE_TARGETS ((UINT32_C(1) << ARX_RANK_BITS) - 1)
#define ARX_HANDLE_IS_MASK (UINT32_C(1) << 28)
#define ARX_HANDLE_HAS_WRITES (UINT32_C(1) << 29)
#define ARX_HANDLE_HAS_BATCHED (UINT32_C(1) << 30) /* calls that may still wait in a batch */
#define ARX_HANDLE_AGGREGATES (UINT32_C(1) << 31)

static inline bool arx_handle_has(const armci_hdl_t *handle, uint32_t bits)
{
    return handle != NULL && ((uint32_t)handle->opaque[0] & bits) != 0;
}

static inline void arx_handle_set(armci_hdl_t *handle, uint32_t bits, bool on)
{
    const uint32_t others = (uint32_t)handle->opaque[0] & ~bits;

    handle->opaque[0] = (int)(on ? others | bits : others);
}

#define ARX_HANDLE_MARK UINT32_C(0x9d6b0000)
#define ARX_HANDLE_BELOW_MARK UINT32_C(0xffff)

static inline bool arx_handle_is_marked(const armci_hdl_t *handle)
{
    return ((uint32_t)handle->opaque[1] & ~ARX_HANDLE_BELOW_MARK) == ARX_HANDLE_MARK;
}

static inline void arx_handle_mark(armci_hdl_t *handle)
{
    handle->opaque[1] =
        (int)(((uint32_t)handle->opaque[1] & ARX_HANDLE_BELOW_MARK) | ARX_HANDLE_MARK);
}

static inline bool arx_handle_aggregates(const armci_hdl_t *handle)
{
    return arx_handle_has(handle, ARX_HANDLE_AGGREGATES) && arx_handle_is_marked(handle);
}

/* Switching it off leaves the mark, which says how many bits the call id has. */
static inline void arx_handle_set_aggregates(armci_hdl_t *handle, bool on)
{
    arx_handle_set(handle, ARX_HANDLE_AGGREGATES, on);
    if (on)
        arx_handle_mark(handle);
}

static inline void arx_handle_set_call_id(armci_hdl_t *handle, arx_call_id call_id)
{
    const bool aggregates = arx_handle_aggregates(handle);

    handle->opaque[1] = (int)(uint32_t)call_id;
    arx_handle_set_aggregates(handle, aggregates);
}

struct arx_ranks arx_handle_ranks(const armci_hdl_t *handle);

/* Notes a call. `keeps_ranks` says whether the handle's earlier targets still matter. */
void arx_handle_add(armci_hdl_t *handle, arx_call_id call_id, int proc, uint32_t flags,
                    bool keeps_ranks);

/* The latest call id with the handle's low bits. If the counter has wrapped it is too late, which
 * only makes the wait cover more calls. */
static inline arx_call_id arx_handle_call_id(const armci_hdl_t *handle, arx_call_id latest)
{
    const uint32_t bits = arx_handle_is_marked(handle) ? ARX_HANDLE_BELOW_MARK : UINT32_MAX;

    return latest - arx_min(((uint32_t)latest - (uint32_t)handle->opaque[1]) & bits, latest);
}
