/* This header defines what an armci_hdl_t, the handle of non-blocking calls, contains. A handle
 * holds only a set of target ranks and the id of its last call, and refers to no table. So a
 * program may have any number of handles and need never wait for them, and an uninitialised handle
 * causes at worst a needless wait.
 *
 * opaque[0] holds the flags below in its high bits. Its low bits hold either one target rank plus
 * 1, or a mask of target ranks. They are 0 if nothing is pending.
 *
 * opaque[1] holds the low 32 bits of the call id. An aggregate handle holds only the low 16 bits
 * there, and the constant ARX_HANDLE_MARK in the high 16 bits. This mark distinguishes a handle
 * that the program has made aggregate from an uninitialised handle whose aggregate flag happens to
 * be set. */
#pragma once

#include "armci.h"
#include "channel/transfer.h"

#define ARX_HANDLE_TARGET_BITS ((UINT32_C(1) << ARX_RANK_MASK_BITS) - 1)
#define ARX_HANDLE_IS_MASK (UINT32_C(1) << 28)
#define ARX_HANDLE_HAS_WRITES (UINT32_C(1) << 29)
/* Some of the handle's calls may still be in an aggregate batch that has not been sent. */
#define ARX_HANDLE_HAS_BATCHED (UINT32_C(1) << 30)
#define ARX_HANDLE_AGGREGATES (UINT32_C(1) << 31)

static inline bool arx_handle_has_bits(const armci_hdl_t *handle, uint32_t bits)
{
    return handle != NULL && ((uint32_t)handle->opaque[0] & bits) != 0;
}

static inline void arx_handle_set_bits(armci_hdl_t *handle, uint32_t bits, bool on)
{
    const uint32_t other_bits = (uint32_t)handle->opaque[0] & ~bits;

    handle->opaque[0] = (int)(on ? other_bits | bits : other_bits);
}

#define ARX_HANDLE_MARK UINT32_C(0x9d6b0000)
#define ARX_HANDLE_SHORT_CALL_ID_MASK UINT32_C(0xffff)

static inline bool arx_handle_is_marked(const armci_hdl_t *handle)
{
    return ((uint32_t)handle->opaque[1] & ~ARX_HANDLE_SHORT_CALL_ID_MASK) == ARX_HANDLE_MARK;
}

static inline void arx_handle_mark(armci_hdl_t *handle)
{
    handle->opaque[1] =
        (int)(((uint32_t)handle->opaque[1] & ARX_HANDLE_SHORT_CALL_ID_MASK) | ARX_HANDLE_MARK);
}

static inline bool arx_handle_aggregates(const armci_hdl_t *handle)
{
    return arx_handle_has_bits(handle, ARX_HANDLE_AGGREGATES) && arx_handle_is_marked(handle);
}

/* Switches aggregation on or off for the handle. Switching it off leaves ARX_HANDLE_MARK in place,
 * because the mark also shows that the stored call id has only 16 bits. */
static inline void arx_handle_set_aggregates(armci_hdl_t *handle, bool on)
{
    arx_handle_set_bits(handle, ARX_HANDLE_AGGREGATES, on);
    if (on)
        arx_handle_mark(handle);
}

static inline void arx_handle_set_call_id(armci_hdl_t *handle, arx_call_id call_id)
{
    const bool aggregates = arx_handle_aggregates(handle);

    handle->opaque[1] = (int)(uint32_t)call_id;
    arx_handle_set_aggregates(handle, aggregates);
}

static inline struct arx_ranks arx_handle_ranks(const armci_hdl_t *handle)
{
    const uint32_t targets = (uint32_t)handle->opaque[0] & ARX_HANDLE_TARGET_BITS;

    if (arx_handle_has_bits(handle, ARX_HANDLE_IS_MASK))
        return (struct arx_ranks){-1, targets};
    if (targets == 0 || targets > (uint32_t)arx_world.size)
        return (struct arx_ranks){-1, 0};
    return arx_one_rank((int)targets - 1);
}

/* Adds a call to the handle. `is_pending_at_earlier_ranks` says whether operations may still be
 * pending at the handle's earlier targets. */
static inline void arx_handle_add_call(armci_hdl_t *handle, arx_call_id call_id, int proc,
                                       uint32_t flags, bool is_pending_at_earlier_ranks)
{
    const uint32_t targets =
        is_pending_at_earlier_ranks
            ? ARX_HANDLE_IS_MASK | arx_handle_ranks(handle).mask | arx_rank_bit(proc)
            : (uint32_t)proc + 1;

    arx_handle_set_bits(handle, ARX_HANDLE_TARGET_BITS | ARX_HANDLE_IS_MASK, false);
    arx_handle_set_bits(handle, flags | targets, true);
    arx_handle_set_call_id(handle, call_id);
}

/* Returns the handle's full call id. The handle stores only the id's low bits, so the result is the
 * most recent id, up to `latest`, that has those low bits. If the low bits have wrapped around
 * since the call, the result is later than the true id. That is harmless, because a wait then
 * merely covers more calls. */
static inline arx_call_id arx_handle_call_id(const armci_hdl_t *handle, arx_call_id latest)
{
    const uint32_t bits = arx_handle_is_marked(handle) ? ARX_HANDLE_SHORT_CALL_ID_MASK : UINT32_MAX;

    return latest - arx_min(((uint32_t)latest - (uint32_t)handle->opaque[1]) & bits, latest);
}
