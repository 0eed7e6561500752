/* This module provides the *kernels*, which are the loops that copy, scale and add data. A kernel
 * works on a *plane*, which is a series of equally spaced rows, and accepts data of any alignment.
 * There is one set of kernels for each supported instruction set. */
#pragma once

#include "shape/scale.h"
#include "shape/shape.h"

/* A plane consists of `rows` rows of `bytes` bytes each. The strides are the distances in bytes
 * from one row to the next. A kernel handles the rows in order. */
struct arx_plane {
    char *dst;
    const char *src;
    ptrdiff_t dst_stride, src_stride;
    size_t bytes, rows;
};

typedef void arx_kernel(const struct arx_plane *plane, const void *factor);

struct arx_kernels {
    const char *name;
    arx_kernel *copy;                  /* dst = src; a destination row may overlap its source */
    arx_kernel *add[ARX_TYPE_COUNT];   /* dst += factor * src */
    arx_kernel *scale[ARX_TYPE_COUNT]; /* dst = factor * src */
};

/* arx_kernels points to the kernels in use. It points to the portable set until arx_kernels_choose
 * has picked the best set for this processor. */
ARX_EXTERN const struct arx_kernels *arx_kernels;
void arx_kernels_choose(void);

/* arx_kernels_available stores the sets of kernels that this processor can run in `sets`, with the
 * best set last, and returns how many there are. */
#define ARX_MAX_KERNEL_SETS 3
int arx_kernels_available(const struct arx_kernels *sets[ARX_MAX_KERNEL_SETS]);

/* Returns the first plane of a shape, which consists of the shape's row and its first level of
 * repetition. */
ARX_INLINE struct arx_plane arx_plane_of(const struct arx_shape *shape, char *dst, const char *src)
{
    if (shape->levels == 0)
        return (struct arx_plane){dst, src, 0, 0, shape->count[0], 1};
    return (struct arx_plane){dst,
                              src,
                              shape->stride[ARX_DST][1],
                              shape->stride[ARX_SRC][1],
                              shape->count[0],
                              shape->count[1]};
}

/* Runs `kernel` on each plane of a shape. */
void arx_kernel_run(arx_kernel *kernel, const void *factor, const struct arx_shape *shape,
                    char *dst, const char *src);

/* Packs the data at `src`, laid out as the source side of `shape`, into the contiguous buffer
 * `packed`. `kernel` does the copying, and may also multiply the data by `factor`. */
void arx_pack_shape(arx_kernel *kernel, const void *factor, const struct arx_shape *shape,
                    char *packed, const char *src);

/* In the first-level cache of x86-64, addresses that are a multiple of ARX_CACHE_SET_PERIOD bytes
 * apart compete for the same cache set. A set holds only ARX_CACHE_WAYS lines. */
#define ARX_CACHE_SET_PERIOD 4096
#define ARX_CACHE_WAYS 8

/* This kernel copies rows into a contiguous send buffer. It is tuned for a buffer that another
 * processor or the network card has read since the buffer was last filled. */
arx_kernel arx_pack_for_sending;

void arx_add_rows_in_same_cache_set(const struct arx_plane *plane, struct arx_scale scale);

/* Multiplies the source rows of a plane by the scale's factor, and adds them to the destination
 * rows. */
ARX_INLINE void arx_add_plane(const struct arx_plane *plane, struct arx_scale scale)
{
#if defined(__x86_64__)
    if (plane->bytes <= ARX_CACHE_LINE && plane->dst_stride % ARX_CACHE_SET_PERIOD == 0 &&
        plane->rows > ARX_CACHE_WAYS) {
        arx_add_rows_in_same_cache_set(plane, scale);
        return;
    }
#endif
    arx_kernels->add[scale.type](plane, scale.factor);
}

/* Works like memmove, but copies 4 or 8 bytes with exactly one load and one store. A general
 * memmove may store the same word twice. If the word is a flag, the target could see the flag and
 * clear it between the two stores, and the second store would set it again. */
ARX_INLINE void arx_copy_row(char *dst, const char *src, size_t bytes)
{
    if (bytes == 8)
        memmove(dst, src, 8);
    else if (bytes == 4)
        memmove(dst, src, 4);
    else
        memmove(dst, src, bytes);
}

/* Multiplies one row by the scale's factor, and adds it to `dst`. A row of a single double is
 * handled inline, because it is the usual element of a scatter. */
ARX_INLINE void arx_add_row(char *dst, const char *src, size_t bytes, struct arx_scale scale)
{
    if (scale.type == ARX_DOUBLE && bytes == sizeof(double)) {
        double sum;
        double term;
        double factor;

        memcpy(&sum, dst, sizeof sum);
        memcpy(&term, src, sizeof term);
        memcpy(&factor, scale.factor, sizeof factor);
        sum += factor * term;
        memcpy(dst, &sum, sizeof sum);
    } else {
        arx_kernels->add[scale.type](&(struct arx_plane){dst, src, 0, 0, bytes, 1}, scale.factor);
    }
}

/* Multiplies one row by the scale's factor, and stores the result at `dst`. */
ARX_INLINE void arx_scale_row(char *dst, const char *src, size_t bytes, struct arx_scale scale)
{
    if (scale.type == ARX_DOUBLE && bytes == sizeof(double)) {
        double term;
        double factor;

        memcpy(&term, src, sizeof term);
        memcpy(&factor, scale.factor, sizeof factor);
        term *= factor;
        memcpy(dst, &term, sizeof term);
    } else {
        arx_kernels->scale[scale.type](&(struct arx_plane){dst, src, 0, 0, bytes, 1}, scale.factor);
    }
}
