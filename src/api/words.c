/* This file defines the public calls that work on single words: the puts and gets of one value, the
 * puts that set a flag, the read-modify-write calls and the notifications. */
#include "api/entry.h"

#include "sync/combining.h"
#include "sync/compare_swap.h"
#include "sync/notify.h"
#include "transfer/atomics.h"
#include "transfer/fence.h"
#include "transfer/transfer.h"

static int transfer_value(enum arx_op op, void *src, void *dst, int bytes, int proc)
{
    return arx_transfer_bytes((struct arx_transfer_args){op, proc, src, dst, .handle = NULL},
                              bytes);
}

static int start_value_put(void *value, void *dst, int bytes, int proc, armci_hdl_t *handle)
{
    return arx_transfer_bytes((struct arx_transfer_args){ARX_PUT, proc, value, dst,
                                                         .is_nonblocking = true,
                                                         .is_by_value = true, .handle = handle},
                              bytes);
}

#define DEFINE_VALUE_CALLS(Name, T)                                                \
    int PARMCI_PutValue##Name(T value, void *dst, int proc)                        \
    {                                                                              \
        ARX_ENTER();                                                               \
        return transfer_value(ARX_PUT, &value, dst, sizeof value, proc);           \
    }                                                                              \
    int PARMCI_NbPutValue##Name(T value, void *dst, int proc, armci_hdl_t *handle) \
    {                                                                              \
        ARX_ENTER();                                                               \
        return start_value_put(&value, dst, sizeof value, proc, handle);           \
    }                                                                              \
    T PARMCI_GetValue##Name(void *src, int proc)                                   \
    {                                                                              \
        T value = 0;                                                               \
        ARX_ENTER();                                                               \
        transfer_value(ARX_GET, src, &value, sizeof value, proc);                  \
        return value;                                                              \
    }

DEFINE_VALUE_CALLS(Int, int)
DEFINE_VALUE_CALLS(Long, long)
DEFINE_VALUE_CALLS(Float, float)
DEFINE_VALUE_CALLS(Double, double)

static int put_with_flag(void *src, const int *src_stride, void *dst, const int *dst_stride,
                         const int *count, int levels, int *flag, int value, int proc)
{
    static const struct arx_address_argument flag_argument = {"flag", true};
    struct arx_shape shape;

    arx_shape_from_arguments(&shape, src_stride, dst_stride, count, levels);
    /* Check the flag's address first, so that a wrong one ends the job before any data has
     * moved. */
    arx_region_find(proc, flag, arx_byte_range_of_row(sizeof *flag), &flag_argument);
    arx_transfer_shape((struct arx_transfer_args){ARX_PUT, proc, src, dst, .handle = NULL}, &shape);
    transfer_value(ARX_PUT, &value, flag, sizeof value, proc);
    /* Fence the target, so that the flag has been written there when this call returns. The target
     * may be spinning on the flag with plain loads, and the caller may make no later call that
     * would complete the put. */
    ARX_PROFILED(ARX_ACTIVITY_FENCE, arx_fence(proc));
    return 0;
}

int PARMCI_Put_flag(void *src, void *dst, int bytes, int *flag, int value, int proc)
{
    ARX_ENTER();
    arx_require_size(bytes, "bytes");
    return put_with_flag(src, NULL, dst, NULL, &bytes, 0, flag, value, proc);
}

int PARMCI_PutS_flag(void *src, int src_stride[], void *dst, int dst_stride[], int count[],
                     int levels, int *flag, int value, int proc)
{
    ARX_ENTER();
    return put_with_flag(src, src_stride, dst, dst_stride, count, levels, flag, value, proc);
}

int PARMCI_PutS_flag_dir(void *src, int src_stride[], void *dst, int dst_stride[], int count[],
                         int levels, int *flag, int value, int proc)
{
    ARX_ENTER();
    return put_with_flag(src, src_stride, dst, dst_stride, count, levels, flag, value, proc);
}

/* Swaps the word at `prem` on `proc` with the word at `ploc`, or adds `value` to the word at
 * `prem`. Either way, the old remote value is stored at `ploc`. The function is inlined so that
 * `bytes` is a compile-time constant in each copy. */
ARX_INLINE void update_word(bool is_swap, size_t bytes, void *ploc, void *prem, int value, int proc)
{
    const struct arx_rmw rmw = {is_swap ? ARX_FETCH_SWAP : ARX_FETCH_ADD, bytes,
                                is_swap ? arx_word_load(ploc, bytes) : value, 0};

    const struct arx_region *region =
        arx_region_find(proc, prem, arx_byte_range_of_row(bytes), &arx_word_argument);
    const size_t offset = arx_region_offset(region, prem);

    arx_word_store(ploc, bytes,
                   is_swap || arx_route_is_direct(region, ARX_RMW)
                       ? arx_atomic_in_region(region, offset, rmw)
                       : arx_combined_add(region, offset, rmw));
}

int PARMCI_Rmw(int op, void *ploc, void *prem, int value, int proc)
{
    static const int legacy_values[] = {12, 13, 10, 11};

    ARX_ENTER();
    op = arx_constant_argument(op, legacy_values, ARX_COUNT_OF(legacy_values), "op",
                               "ARMCI_FETCH_AND_ADD* or ARMCI_SWAP*");
    arx_require_pointer(ploc, "ploc");
    if (op == ARMCI_FETCH_AND_ADD_LONG || op == ARMCI_SWAP_LONG)
        update_word(op == ARMCI_SWAP_LONG, sizeof(long), ploc, prem, value, proc);
    else
        update_word(op == ARMCI_SWAP, sizeof(int), ploc, prem, value, proc);
    return 0;
}

int PARMCIX_Compare_swap_int(int *prem, int expected, int desired, int proc)
{
    ARX_ENTER();
    return (int)arx_atomic_update(
        proc, prem, (struct arx_rmw){ARX_COMPARE_SWAP, sizeof(int), desired, expected});
}

long PARMCIX_Compare_swap_long(long *prem, long expected, long desired, int proc)
{
    ARX_ENTER();
    return arx_compare_swap_long(proc, prem, expected, desired);
}

int PARMCIX_NbFetch_add_long(long *ploc, long *prem, long value, int proc, armci_hdl_t *handle)
{
    ARX_ENTER();
    arx_require_pointer(ploc, "ploc");
    arx_atomic_start(proc, prem, (struct arx_rmw){ARX_FETCH_ADD, sizeof(long), value, 0}, ploc,
                     handle);
    return 0;
}

int parmci_notify(int proc)
{
    long sent;

    ARX_ENTER();
    arx_world_require_rank(proc, "proc");
    ARX_PROFILED(ARX_ACTIVITY_NOTIFY, sent = arx_notify_send(proc));
    return (int)sent;
}

int parmci_notify_wait(int proc, int *count)
{
    long number;
    long received;

    ARX_ENTER();
    arx_world_require_rank(proc, "proc");
    ARX_PROFILED(ARX_ACTIVITY_NOTIFY, received = arx_notify_wait(proc, &number));
    if (count != NULL)
        *count = (int)number;
    return (int)received;
}

ARX_DEFINE_PUBLIC_NAMES(ARX_WORD_CALLS)
