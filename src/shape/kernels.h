/* The kernels are the loops that copy, scale and add data. They work on a plane, which is a
 * number of equally spaced rows, and they accept any alignment. Each instruction set has a set
 * of its own. */
#pragma once

#include "shape/scale.h"
#include "shape/shape.h"

/* `rows` rows of `bytes` each, handled in order. */
struct arx_plane {
    char *dst;
    const char *src;
    ptrdiff_t dst_stride, src_stride;
    size_t bytes, rows;
};

typedef void arx_kernel(const struct arx_plane *plane, const void *factor);

struct arx_kernels {
    const char *name;
    arx_kernel *copy;             /* a row may overlap its source */
    arx_kernel *add[ARX_TYPES];   /* dst += factor * src */
    arx_kernel *scale[ARX_TYPES]; /* dst = factor * src */
};

/* The kernels in use. They are the portable set until arx_kernels_choose has picked the best set
 * for this processor. */
ARX_EXTERN const struct arx_kernels *arx_kernels;
void arx_kernels_choose(void);

/* Stores the sets that this processor can run, the best last, and returns their number. */
#define ARX_MAX_KERNEL_SETS 3
int arx_kernels_available(const struct arx_kernels *sets[ARX_MAX_KERNEL_SETS]);

/* The lowest two levels of a shape. */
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

/* Copies the source side of a shape into the contiguous buffer `packed`. The kernel may scale it.
 */
void arx_pack_shape(arx_kernel *kernel, const void *factor, const struct arx_shape *shape,
                    char *packed, const char *src);

/* In the first-level cache of x86-64, addresses that lie a multiple of this period apart compete
 * for one set, which holds only this many lines. */
#define ARX_CACHE_SET_PERIOD 4096
#define ARX_CACHE_WAYS 8

/* A copy kernel for filling a send buffer, which another processor or the network card has read
 * since it was last filled. */
arx_kernel arx_pack_for_sending;

void arx_add_colliding_rows(const struct arx_plane *plane, struct arx_scale scale);

/* One plane of an accumulate. */
ARX_INLINE void arx_add_plane(const struct arx_plane *plane, struct arx_scale scale)
{
#if defined(__x86_64__)
    if (plane->bytes <= ARX_CACHE_LINE && plane->dst_stride % ARX_CACHE_SET_PERIOD == 0 &&
        plane->rows > ARX_CACHE_WAYS) {
        arx_add_colliding_rows(plane, scale);
        return;
    }
#endif
    arx_kernels->add[scale.type](plane, scale.factor);
}

/* Like memmove, but a word is copied by exactly one load and one store. The word may be a flag
 * that its owner clears as soon as it sees it, and memmove may store it twice, which would set
 * it again. */
ARX_INLINE void arx_copy_row(char *dst, const char *src, size_t bytes)
{
    if (bytes == 8)
        memmove(dst, src, 8);
    else if (bytes == 4)
        memmove(dst, src, 4);
    else
        memmove(dst, src, bytes);
}

/* Adds one row. A single double, which is the usual element of a scatter, is added without a
 * call. */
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

/* One row of a scaled copy. */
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
