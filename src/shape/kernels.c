#include "shape/kernels.h"

#define PASTE(prefix, name) prefix##_##name
#define PREFIXED(prefix, name) PASTE(prefix, name)

/* The copy and add loops use explicit vector types, so that they get wide registers at any
 * optimisation level, without relying on the compiler's vectoriser. */
#define VECTOR(T, size) T __attribute__((vector_size(size)))
#define LOAD(T, size, from)          \
    __extension__({                  \
        VECTOR(T, size) loaded;      \
        memcpy(&loaded, from, size); \
        loaded;                      \
    })
#define STORE(T, size, to, value) memcpy(to, &(value), size)

#define SET_PREFIX portable
#define SET_NAME "portable"
#define VECTOR_BYTES 16UL
#define TARGET_ATTRIBUTE
#include "shape/kernel_set.h"

#if defined(__x86_64__)
#define SET_PREFIX avx2
#define SET_NAME "AVX2"
#define VECTOR_BYTES 32UL
#define TARGET_ATTRIBUTE __attribute__((target("avx2")))
#include "shape/kernel_set.h"

#define SET_PREFIX avx512
#define SET_NAME "AVX-512"
#define VECTOR_BYTES 64UL
#define TARGET_ATTRIBUTE __attribute__((target("avx512f,avx512dq,avx512bw")))
#include "shape/kernel_set.h"
#endif

const struct arx_kernels *arx_kernels = &portable_kernels;

int arx_kernels_available(const struct arx_kernels *sets[ARX_MAX_KERNEL_SETS])
{
    int count = 0;

    sets[count++] = &portable_kernels;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2"))
        sets[count++] = &avx2_kernels;
    if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw"))
        sets[count++] = &avx512_kernels;
#endif
    return count;
}

void arx_kernels_choose(void)
{
    const struct arx_kernels *sets[ARX_MAX_KERNEL_SETS];

    arx_kernels = sets[arx_kernels_available(sets) - 1];
}

void arx_kernel_run(arx_kernel *kernel, const void *factor, const struct arx_shape *shape,
                    char *dst, const char *src)
{
    struct arx_plane plane = arx_plane_of(shape, dst, src);

    if (shape->levels <= 1) {
        kernel(&plane, factor);
        return;
    }
    struct arx_walk walk = arx_walk_start(shape, 2, 1);
    do {
        plane.dst = dst + walk.offset[ARX_DST];
        plane.src = src + walk.offset[ARX_SRC];
        kernel(&plane, factor);
    } while (arx_walk_next(&walk));
}

void arx_pack_shape(arx_kernel *kernel, const void *factor, const struct arx_shape *shape,
                    char *packed, const char *src)
{
    struct arx_shape packing = *shape;

    arx_shape_pack_side(&packing, ARX_DST);
    arx_kernel_run(kernel, factor, &packing, packed, src);
}

/* This function prefetches the destination for writing while it copies, because another core or the
 * network card last read the destination's cache lines. */
void arx_pack_for_sending(const struct arx_plane *plane, const void *factor)
{
    enum { PREFETCH_BYTES = 2048, LONGEST_PREFETCHED_ROW = 8192 };
    const size_t rows_at_a_time = arx_max(PREFETCH_BYTES / 2 / plane->bytes, 1);
    const size_t bytes_to_prefetch =
        plane->bytes <= LONGEST_PREFETCHED_ROW ? plane->rows * plane->bytes : 0;
    struct arx_plane row_group = *plane;
    size_t prefetched = 0;

    for (size_t rows_done = 0; rows_done < plane->rows; rows_done += row_group.rows) {
        row_group.dst = plane->dst + rows_done * plane->bytes;
        row_group.src = plane->src + (ptrdiff_t)rows_done * plane->src_stride;
        row_group.rows = arx_min(plane->rows - rows_done, rows_at_a_time);
        for (; prefetched < arx_min((rows_done + row_group.rows) * plane->bytes + PREFETCH_BYTES,
                                    bytes_to_prefetch);
             prefetched += ARX_CACHE_LINE)
            arx_prefetch_for_write(plane->dst + prefetched);
        arx_kernels->copy(&row_group, factor);
    }
}

#if defined(__x86_64__)
/* Adds short rows whose destinations all map to the same set of the first-level cache. If the
 * processor loads ahead by more rows than the set has ways, the later loads evict cache lines that
 * have not been stored to yet, and the loop takes four times as long. A load fence between groups
 * of rows prevents the processor from loading that far ahead. Prefetches into the second-level
 * cache keep the memory system busy in the meantime. */
void arx_add_rows_in_same_cache_set(const struct arx_plane *plane, struct arx_scale scale)
{
    enum { PREFETCHED_ROWS = 40 };
    struct arx_plane row_group = *plane;
    size_t prefetched = 0;

    for (size_t rows_done = 0; rows_done < plane->rows; rows_done += ARX_CACHE_WAYS) {
        for (; prefetched < arx_min(rows_done + PREFETCHED_ROWS, plane->rows); prefetched++)
            __builtin_prefetch(plane->dst + (ptrdiff_t)prefetched * plane->dst_stride, 1, 2);
        row_group.dst = plane->dst + (ptrdiff_t)rows_done * plane->dst_stride;
        row_group.src = plane->src + (ptrdiff_t)rows_done * plane->src_stride;
        row_group.rows = arx_min(plane->rows - rows_done, ARX_CACHE_WAYS);
        __builtin_ia32_lfence();
        arx_kernels->add[scale.type](&row_group, scale.factor);
    }
}
#endif
