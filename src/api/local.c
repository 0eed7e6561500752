/* This file defines the public calls that touch only the caller's own memory. They also work before
 * ARMCI_Init. */
#include "api/entry.h"

#include "shape/kernels.h"

void PARMCI_Copy(void *src, void *dst, int bytes)
{
    ARX_ENTER();
    if (arx_require_size(bytes, "bytes") == 0)
        return;
    arx_require_pointer(src, "src");
    arx_require_pointer(dst, "dst");
    memmove(dst, src, (size_t)bytes);
}

static void pack_or_unpack(char *dst, const char *src, enum arx_side packed_side, const int *stride,
                           const int *count, int levels)
{
    struct arx_shape shape;

    arx_shape_from_arguments(&shape, stride, stride, count, levels);
    if (shape.bytes == 0)
        return;
    arx_require_pointer(src, packed_side == ARX_SRC ? "buf" : "ptr");
    arx_require_pointer(dst, packed_side == ARX_DST ? "buf" : "ptr");
    arx_shape_pack_side(&shape, packed_side);
    arx_kernel_run(arx_kernels->copy, NULL, &shape, dst, src);
}

void parmci_write_strided(void *ptr, int levels, int stride[], int count[], char *buf)
{
    ARX_ENTER();
    pack_or_unpack(buf, ptr, ARX_DST, stride, count, levels);
}

void parmci_read_strided(void *ptr, int levels, int stride[], int count[], char *buf)
{
    ARX_ENTER();
    pack_or_unpack(ptr, buf, ARX_SRC, stride, count, levels);
}

/* Initialises an iterator over the contiguous blocks of a strided region. The iterator must report
 * the blocks exactly as the caller described them, so arx_shape, which merges adjacent blocks, is
 * used only to check the arguments. stride_info_t has the same layout as in the original ARMCI
 * library. */
void parmci_stride_info_init(stride_info_t *it, void *base, int levels, const int *stride,
                             const int *count)
{
    struct arx_shape unused_shape;

    ARX_ENTER();
    arx_require_pointer(it, "it");
    arx_shape_from_arguments(&unused_shape, stride, stride, count, levels);
    *it = (stride_info_t){.base_ptr = base, .stride_levels = levels, .size = 1};
    it->seg_count[0] = count[0];
    for (int level = 0; level < levels; level++) {
        it->stride_arr[level] = stride[level];
        it->seg_count[level + 1] = count[level + 1];
        if (__builtin_mul_overflow(it->size, count[level + 1], &it->size))
            arx_fail("count[] makes more blocks than an int can hold");
    }
}

static stride_info_t *iterator_argument(stride_info_t *it)
{
    arx_require_pointer(it, "it");
    return it;
}

void parmci_stride_info_next(stride_info_t *it)
{
    ARX_ENTER();
    if (iterator_argument(it)->pos >= it->size)
        arx_fail("it is past its last block, number %d", it->size - 1);
    it->pos++;
    for (int level = 0; level < it->stride_levels && ++it->itr[level] == it->seg_count[level + 1];
         level++)
        it->itr[level] = 0;
}

void parmci_stride_info_destroy(stride_info_t *it)
{
    (void)it;
}

int parmci_stride_info_size(stride_info_t *it)
{
    ARX_ENTER();
    return iterator_argument(it)->size;
}

int parmci_stride_info_pos(stride_info_t *it)
{
    ARX_ENTER();
    return iterator_argument(it)->pos;
}

int parmci_stride_info_has_more(stride_info_t *it)
{
    ARX_ENTER();
    return iterator_argument(it)->pos < it->size;
}

static long block_offset(const stride_info_t *it)
{
    long offset = 0;

    for (int level = 0; level < it->stride_levels; level++)
        offset += (long)it->itr[level] * it->stride_arr[level];
    return offset;
}

void *parmci_stride_info_seg_ptr(stride_info_t *it)
{
    ARX_ENTER();
    const long offset = block_offset(iterator_argument(it));
    return it->base_ptr + offset;
}

int parmci_stride_info_seg_size(stride_info_t *it)
{
    ARX_ENTER();
    return iterator_argument(it)->seg_count[0];
}

int parmci_stride_info_seg_off(stride_info_t *it)
{
    ARX_ENTER();
    const long offset = block_offset(iterator_argument(it));

    if (offset != (int)offset)
        arx_fail("the offset is %ld, which an int cannot hold", offset);
    return (int)offset;
}

ARX_DEFINE_PUBLIC_NAMES(ARX_LOCAL_CALLS)
