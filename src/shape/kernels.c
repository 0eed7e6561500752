#include "shape/kernels.h"

#define PASTE(prefix, name) prefix##_##name
#define NAMED(prefix, name) PASTE(prefix, name)

/* With explicit vector types the loops use wide registers at any optimisation level, without
 * relying on the compiler's vectoriser. */
#define VECTOR(T, size) T __attribute__((vector_size(size)))
#define LOAD(T, size, from)          \
    __extension__({                  \
        VECTOR(T, size) loaded;      \
        memcpy(&loaded, from, size); \
        loaded;                      \
    })
#define STORE(T, size, to, value) memcpy(to, &(value), size)

#define SET portable
#define SET_NAME "portable"
#define WIDTH 16UL
#define TARGET
#include "shape/kernel_set.h"

#if defined(__x86_64__)
#define SET avx2
#define SET_NAME "AVX2"
#define WIDTH 32UL
#define TARGET __attribute__((target("avx2")))
#include "shape/kernel_set.h"

#define SET avx512
#define SET_NAME "AVX-512"
#define WIDTH 64UL
#define TARGET __attribute__((target("avx512f,avx512dq,avx512bw")))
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

/* Prefetch for writing, because another core or the network card last read these cache lines. */
void arx_pack_for_sending(const struct arx_plane *plane, const void *factor)
{
    enum { AHEAD = 2048, LONGEST_ROW = 8192 };
    const size_t rows_at_a_time = arx_max(AHEAD / 2 / plane->bytes, 1);
    const size_t total = plane->bytes <= LONGEST_ROW ? plane->rows * plane->bytes : 0;
    struct arx_plane group = *plane;
    size_t prefetched = 0;

    for (size_t done = 0; done < plane->rows; done += group.rows) {
        group.dst = plane->dst + done * plane->bytes;
        group.src = plane->src + (ptrdiff_t)done * plane->src_stride;
        group.rows = arx_min(plane->rows - done, rows_at_a_time);
        for (; prefetched < arx_min((done + group.rows) * plane->bytes + AHEAD, total);
             prefetched += ARX_CACHE_LINE)
            arx_prefetch_for_write(plane->dst + prefetched);
        arx_kernels->copy(&group, factor);
    }
}

#if defined(__x86_64__)
/* All these rows fall into the same set of the first-level cache. If the processor loads more
 * rows ahead than the set has ways, it evicts lines before it has stored to them, and the loop
 * takes four times as long. A load fence after each group of rows prevents that, and prefetches
 * into the second-level cache keep the memory system busy meanwhile. */
void arx_add_colliding_rows(const struct arx_plane *plane, struct arx_scale scale)
{
    enum { PREFETCHED_ROWS = 40 };
    struct arx_plane group = *plane;
    size_t prefetched = 0;

    for (size_t done = 0; done < plane->rows; done += ARX_CACHE_WAYS) {
        for (; prefetched < arx_min(done + PREFETCHED_ROWS, plane->rows); prefetched++)
            __builtin_prefetch(plane->dst + (ptrdiff_t)prefetched * plane->dst_stride, 1, 2);
        group.dst = plane->dst + (ptrdiff_t)done * plane->dst_stride;
        group.src = plane->src + (ptrdiff_t)done * plane->src_stride;
        group.rows = arx_min(plane->rows - done, ARX_CACHE_WAYS);
        __builtin_ia32_lfence();
        arx_kernels->add[scale.type](&group, scale.factor);
    }
}
#endif
