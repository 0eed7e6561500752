/* This file defines the public put, get and accumulate calls. Each call only collects its arguments
 * in a struct, and passes them to a function of transfer/transfer.h. */
#include "api/entry.h"

#include "transfer/transfer.h"

#define PUT .op = ARX_PUT, .proc = proc
#define GET .op = ARX_GET, .proc = proc
#define ACC .op = ARX_ACC, .proc = proc, .scale = arx_scale_argument(type, scale)
#define NONBLOCKING .is_nonblocking = true, .handle = handle

#define CONTIGUOUS(...) \
    (ARX_ENTER(),       \
     arx_transfer_bytes((struct arx_transfer_args){__VA_ARGS__, .src = src, .dst = dst}, bytes))
#define STRIDED(...)                                                                       \
    (ARX_ENTER(),                                                                          \
     arx_transfer_strided((struct arx_transfer_args){__VA_ARGS__, .src = src, .dst = dst}, \
                          src_stride, dst_stride, count, levels))
#define VECTORS(...) \
    (ARX_ENTER(), arx_transfer_vectors(&(struct arx_transfer_args){__VA_ARGS__}, v, nv), 0)

int PARMCI_Put(void *src, void *dst, int bytes, int proc)
{
    return CONTIGUOUS(PUT);
}

int PARMCI_Get(void *src, void *dst, int bytes, int proc)
{
    return CONTIGUOUS(GET);
}

int PARMCI_Acc(int type, void *scale, void *src, void *dst, int bytes, int proc)
{
    return CONTIGUOUS(ACC);
}

int PARMCI_NbPut(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle)
{
    return CONTIGUOUS(PUT, NONBLOCKING);
}

int PARMCI_NbGet(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle)
{
    return CONTIGUOUS(GET, NONBLOCKING);
}

int PARMCI_NbAcc(int type, void *scale, void *src, void *dst, int bytes, int proc,
                 armci_hdl_t *handle)
{
    return CONTIGUOUS(ACC, NONBLOCKING);
}

int PARMCI_PutS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                int proc)
{
    return STRIDED(PUT);
}

int PARMCI_GetS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                int proc)
{
    return STRIDED(GET);
}

int PARMCI_AccS(int type, void *scale, void *src, int src_stride[], void *dst, int dst_stride[],
                int count[], int levels, int proc)
{
    return STRIDED(ACC);
}

int PARMCI_NbPutS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                  int proc, armci_hdl_t *handle)
{
    return STRIDED(PUT, NONBLOCKING);
}

int PARMCI_NbGetS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                  int proc, armci_hdl_t *handle)
{
    return STRIDED(GET, NONBLOCKING);
}

int PARMCI_NbAccS(int type, void *scale, void *src, int src_stride[], void *dst, int dst_stride[],
                  int count[], int levels, int proc, armci_hdl_t *handle)
{
    return STRIDED(ACC, NONBLOCKING);
}

int PARMCI_PutV(armci_giov_t *v, int nv, int proc)
{
    return VECTORS(PUT);
}

int PARMCI_GetV(armci_giov_t *v, int nv, int proc)
{
    return VECTORS(GET);
}

int PARMCI_AccV(int type, void *scale, armci_giov_t *v, int nv, int proc)
{
    return VECTORS(ACC);
}

int PARMCI_NbPutV(armci_giov_t *v, int nv, int proc, armci_hdl_t *handle)
{
    return VECTORS(PUT, NONBLOCKING);
}

int PARMCI_NbGetV(armci_giov_t *v, int nv, int proc, armci_hdl_t *handle)
{
    return VECTORS(GET, NONBLOCKING);
}

int PARMCI_NbAccV(int type, void *scale, armci_giov_t *v, int nv, int proc, armci_hdl_t *handle)
{
    return VECTORS(ACC, NONBLOCKING);
}

ARX_PUBLISH(ARX_TRANSFER_CALLS)
