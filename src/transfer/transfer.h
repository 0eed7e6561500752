/* This header implements every contiguous and strided put, get and accumulate. A call checks its
 * arguments and finds the target *region*, which is one rank's part of one allocation. It then
 * either copies the data through shared memory (the fast path) or passes the transfer to the router
 * (the slow path).
 *
 * Each public call inlines this code with a constant kind of operation, so that a transfer within a
 * node costs only a lookup, a branch and the copy. */
#pragma once

#include "armci.h"
#include "channel/shm/shm.h"
#include "memory/lookup.h"
#include "transfer/progress.h"

struct arx_transfer_args {
    enum arx_op op;
    int proc;
    void *src, *dst;
    struct arx_scale scale;
    bool is_nonblocking;
    bool is_by_value;    /* true if `src` is valid only until the call returns */
    armci_hdl_t *handle; /* the handle of a non-blocking call; may be NULL */
};

ARX_EXTERN const struct arx_address_argument arx_src_argument, arx_dst_argument;

/* Passes a transfer that cannot use direct loads and stores to the router, which chooses how to
 * carry it out. The caller must have checked that the transfer lies within `region`. */
void arx_transfer_route(const struct arx_transfer_args *args, const struct arx_region *region,
                        const struct arx_shape *shape);

/* Handles a call that transfers no bytes. The function still checks that `proc` is a valid rank,
 * polls MPI if a poll is due, and counts the call in the profile. */
void arx_transfer_zero_bytes(enum arx_op op, int proc);

/* Carries out a vector call. The fields `src` and `dst` of `args` are not used. */
void arx_transfer_vectors(const struct arx_transfer_args *args, const armci_giov_t *vectors,
                          int count);

ARX_INLINE char *arx_transfer_remote_address(const struct arx_transfer_args *args)
{
    return args->op == ARX_GET ? args->src : args->dst;
}

ARX_INLINE char *arx_transfer_local_address(const struct arx_transfer_args *args)
{
    return args->op == ARX_GET ? args->dst : args->src;
}

/* Returns the element type and the factor to use for the transfer. For an accumulate, the function
 * first checks that `row_bytes` is a whole number of elements; `name` is the argument's name for
 * the error message. */
ARX_INLINE struct arx_scale arx_transfer_checked_scale(const struct arx_transfer_args *args,
                                                       int row_bytes, const char *name)
{
    if (args->op != ARX_ACC)
        return args->scale;
    const size_t element = arx_type_size(args->scale.type);
    if (ARX_UNLIKELY(((size_t)row_bytes & (element - 1)) != 0))
        arx_fail("%s is %d, which is no multiple of the type's %zu bytes", name, row_bytes,
                 element);
    arx_require_pointer(args->scale.factor, "scale");
    return arx_scale_simplify(args->scale);
}

ARX_INLINE const struct arx_region *arx_transfer_find_region(const struct arx_transfer_args *args,
                                                             struct arx_byte_range reach)
{
    const bool is_get = args->op == ARX_GET;

    arx_require_pointer(arx_transfer_local_address(args), is_get ? "dst" : "src");
    return arx_region_find(args->proc, arx_transfer_remote_address(args), reach,
                           is_get ? &arx_src_argument : &arx_dst_argument);
}

/* Calls arx_transfer_route with the address of a copy of the arguments. Because the address of the
 * caller's own struct is never taken for this call, the compiler can keep the arguments in
 * registers on the fast path. */
ARX_INLINE void arx_transfer_slow_path(struct arx_transfer_args args,
                                       const struct arx_region *region,
                                       const struct arx_shape *shape)
{
    arx_transfer_route(&args, region, shape);
}

ARX_INLINE int arx_transfer_bytes(struct arx_transfer_args args, int bytes)
{
    if (ARX_UNLIKELY(bytes <= 0)) {
        arx_require_size(bytes, "bytes");
        arx_transfer_zero_bytes(args.op, args.proc);
        return 0;
    }
    args.scale = arx_transfer_checked_scale(&args, bytes, "bytes");
    const struct arx_region *region =
        arx_transfer_find_region(&args, arx_byte_range_of_row((size_t)bytes));

    if (arx_takes_fast_path(region, args.op)) {
        arx_shm_transfer_row(args.op, arx_mapping_of(region, args.op),
                             arx_region_offset(region, arx_transfer_remote_address(&args)),
                             arx_transfer_local_address(&args), (size_t)bytes, args.scale);
    } else {
        struct arx_shape row;

        arx_shape_set_row(&row, (size_t)bytes);
        arx_transfer_slow_path(args, region, &row);
    }
    return 0;
}

ARX_INLINE void arx_transfer_shape(struct arx_transfer_args args, const struct arx_shape *shape)
{
    if (ARX_UNLIKELY(shape->bytes == 0)) {
        arx_transfer_zero_bytes(args.op, args.proc);
        return;
    }
    const struct arx_region *region =
        arx_transfer_find_region(&args, arx_shape_byte_range(shape, arx_op_remote_side(args.op)));

    if (arx_takes_fast_path(region, args.op))
        arx_shm_transfer_shape(args.op, arx_mapping_of(region, args.op),
                               arx_region_offset(region, arx_transfer_remote_address(&args)),
                               arx_transfer_local_address(&args), shape, args.scale);
    else
        arx_transfer_slow_path(args, region, shape);
}

ARX_INLINE int arx_transfer_strided(struct arx_transfer_args args, const int *src_stride,
                                    const int *dst_stride, const int *count, int levels)
{
    struct arx_shape shape;

    arx_shape_from_arguments(&shape, src_stride, dst_stride, count, levels);
    args.scale = arx_transfer_checked_scale(&args, count[0], "count[0]");
    arx_transfer_shape(args, &shape);
    return 0;
}
