/* This file defines the public put, get and accumulate calls. Each call only collects its arguments
 * in a struct, and passes them to a function of transfer/transfer.h. */
#include "api/entry.h"

#include "transfer/transfer.h"

#define PUT_FIELDS .op = ARX_PUT, .proc = proc
#define GET_FIELDS .op = ARX_GET, .proc = proc
#define ACC_FIELDS .op = ARX_ACC, .proc = proc, .scale = arx_scale_argument(type, scale)
#define NONBLOCKING_FIELDS .is_nonblocking = true, .handle = handle

#define CONTIGUOUS_TRANSFER(...) \
    (ARX_ENTER(),                \
     arx_transfer_bytes((struct arx_transfer_args){__VA_ARGS__, .src = src, .dst = dst}, bytes))
#define STRIDED_TRANSFER(...)                                                              \
    (ARX_ENTER(),                                                                          \
     arx_transfer_strided((struct arx_transfer_args){__VA_ARGS__, .src = src, .dst = dst}, \
                          src_stride, dst_stride, count, levels))
#define VECTOR_TRANSFER(...) \
    (ARX_ENTER(), arx_transfer_vectors(&(struct arx_transfer_args){__VA_ARGS__}, v, nv), 0)

int PARMCI_Put(void *src, void *dst, int bytes, int proc)
{
    return CONTIGUOUS_TRANSFER(PUT_FIELDS);
}

int PARMCI_Get(void *src, void *dst, int bytes, int proc)
{
    return CONTIGUOUS_TRANSFER(GET_FIELDS);
}

int PARMCI_Acc(int type, void *scale, void *src, void *dst, int bytes, int proc)
{
    return CONTIGUOUS_TRANSFER(ACC_FIELDS);
}

int PARMCI_NbPut(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle)
{
    return CONTIGUOUS_TRANSFER(PUT_FIELDS, NONBLOCKING_FIELDS);
}

int PARMCI_NbGet(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle)
{
    return CONTIGUOUS_TRANSFER(GET_FIELDS, NONBLOCKING_FIELDS);
}

int PARMCI_NbAcc(int type, void *scale, void *src, void *dst, int bytes, int proc,
                 armci_hdl_t *handle)
{
    return CONTIGUOUS_TRANSFER(ACC_FIELDS, NONBLOCKING_FIELDS);
}

int PARMCI_PutS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                int proc)
{
    return STRIDED_TRANSFER(PUT_FIELDS);
}

int PARMCI_GetS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                int proc)
{
    return STRIDED_TRANSFER(GET_FIELDS);
}

int PARMCI_AccS(int type, void *scale, void *src, int src_stride[], void *dst, int dst_stride[],
                int count[], int levels, int proc)
{
    return STRIDED_TRANSFER(ACC_FIELDS);
}

int PARMCI_NbPutS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                  int proc, armci_hdl_t *handle)
{
    return STRIDED_TRANSFER(PUT_FIELDS, NONBLOCKING_FIELDS);
}

int PARMCI_NbGetS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                  int proc, armci_hdl_t *handle)
{
    return STRIDED_TRANSFER(GET_FIELDS, NONBLOCKING_FIELDS);
}

int PARMCI_NbAccS(int type, void *scale, void *src, int src_stride[], void *dst, int dst_stride[],
                  int count[], int levels, int proc, armci_hdl_t *handle)
{
    return STRIDED_TRANSFER(ACC_FIELDS, NONBLOCKING_FIELDS);
}

int PARMCI_PutV(armci_giov_t *v, int nv, int proc)
{
    return VECTOR_TRANSFER(PUT_FIELDS);
}

int PARMCI_GetV(armci_giov_t *v, int nv, int proc)
{
    return VECTOR_TRANSFER(GET_FIELDS);
}

int PARMCI_AccV(int type, void *scale, armci_giov_t *v, int nv, int proc)
{
    return VECTOR_TRANSFER(ACC_FIELDS);
}

int PARMCI_NbPutV(armci_giov_t *v, int nv, int proc, armci_hdl_t *handle)
{
    return VECTOR_TRANSFER(PUT_FIELDS, NONBLOCKING_FIELDS);
}

int PARMCI_NbGetV(armci_giov_t *v, int nv, int proc, armci_hdl_t *handle)
{
    return VECTOR_TRANSFER(GET_FIELDS, NONBLOCKING_FIELDS);
}

int PARMCI_NbAccV(int type, void *scale, armci_giov_t *v, int nv, int proc, armci_hdl_t *handle)
{
    return VECTOR_TRANSFER(ACC_FIELDS, NONBLOCKING_FIELDS);
}

ARX_DEFINE_PUBLIC_NAMES(ARX_TRANSFER_CALLS)
