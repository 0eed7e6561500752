/* This file defines the loops that copy, scale and add data (the kernels) for one instruction set.
 * kernels.c includes the file once for each instruction set, after defining four macros. SET_PREFIX
 * is the prefix of the function names, SET_NAME is the name that users see, VECTOR_BYTES is the
 * size of a vector register in bytes, and TARGET_ATTRIBUTE is the function attribute that enables
 * the instruction set. */

#define EACH_ROW(statement)                                                                 \
    for (size_t rows = plane->rows; rows > 0; rows--, dst += dst_stride, src += src_stride) \
    statement

#define DECLARE_PLANE_LOCALS                        \
    char *dst = plane->dst;                         \
    const char *src = plane->src;                   \
    const ptrdiff_t dst_stride = plane->dst_stride; \
    const ptrdiff_t src_stride = plane->src_stride; \
    const size_t bytes = plane->bytes

/* Copies rows whose length is between `size` and 2 * `size` bytes. Each row is copied as two
 * pieces, its first `size` bytes and its last `size` bytes, which may overlap each other. Both
 * pieces are loaded before either is stored, so the copy is correct even if the source and the
 * destination overlap. */
#define COPY_ENDS(size)                                                         \
    EACH_ROW({                                                                  \
        const VECTOR(char, size) head = LOAD(char, size, src);                  \
        const VECTOR(char, size) tail = LOAD(char, size, src + bytes - (size)); \
        STORE(char, size, dst, head);                                           \
        STORE(char, size, dst + bytes - (size), tail);                          \
    })

TARGET_ATTRIBUTE static void PREFIXED(SET_PREFIX, copy)(const struct arx_plane *plane,
                                                        const void *factor)
{
    DECLARE_PLANE_LOCALS;

    (void)factor;
    if (bytes == 8) {
        EACH_ROW(memmove(dst, src, 8));
    } else if (bytes == 4) {
        EACH_ROW(memmove(dst, src, 4));
    } else if (bytes < 8 || bytes > 4 * VECTOR_BYTES) {
        EACH_ROW(memmove(dst, src, bytes));
    } else if (bytes <= 16) {
        COPY_ENDS(8);
    } else if (bytes <= 32) {
        COPY_ENDS(16);
#if VECTOR_BYTES >= 32
    } else if (bytes <= 64) {
        COPY_ENDS(32);
#endif
#if VECTOR_BYTES >= 64
    } else if (bytes <= 128) {
        COPY_ENDS(64);
#endif
    } else {
        EACH_ROW({
            const VECTOR(char, VECTOR_BYTES) first = LOAD(char, VECTOR_BYTES, src);
            const VECTOR(char, VECTOR_BYTES) second = LOAD(char, VECTOR_BYTES, src + VECTOR_BYTES);
            const VECTOR(char, VECTOR_BYTES) third =
                LOAD(char, VECTOR_BYTES, src + bytes - 2 * VECTOR_BYTES);
            const VECTOR(char, VECTOR_BYTES) fourth =
                LOAD(char, VECTOR_BYTES, src + bytes - VECTOR_BYTES);
            STORE(char, VECTOR_BYTES, dst, first);
            STORE(char, VECTOR_BYTES, dst + VECTOR_BYTES, second);
            STORE(char, VECTOR_BYTES, dst + bytes - 2 * VECTOR_BYTES, third);
            STORE(char, VECTOR_BYTES, dst + bytes - VECTOR_BYTES, fourth);
        });
    }
}

/* Multiplies the `size` source bytes at offset `at` by `multiplier`. If `adds` is true, the product
 * is added to the destination; otherwise it replaces the destination.
 *
 * For complex numbers, `parts` is 2, and (a + bi)(c + di) is computed as (a, b) * c + (b, a) * (-d,
 * d). `swapped` holds the pairs (b, a), and `signed_imaginary` holds the pairs (-d, d). */
#define SCALE_VECTOR(T, parts, adds, size, at)                                      \
    do {                                                                            \
        const VECTOR(T, size) term = LOAD(T, size, src + (at));                     \
        VECTOR(T, size) result = term * multiplier[0];                              \
        if ((parts) == 2) {                                                         \
            enum { LANES = (size) / sizeof(T) };                                    \
            VECTOR(T, size) swapped = term, signed_imaginary = term;                \
            _Pragma("GCC unroll 16") for (size_t lane = 0; lane < LANES; lane++)    \
            {                                                                       \
                swapped[lane] = term[(lane ^ 1) % LANES];                           \
                signed_imaginary[lane] = lane & 1 ? multiplier[1] : -multiplier[1]; \
            }                                                                       \
            result += swapped * signed_imaginary;                                   \
        }                                                                           \
        if (adds)                                                                   \
            result += LOAD(T, size, dst + (at));                                    \
        STORE(T, size, dst + (at), result);                                         \
    } while (0)

/* Repeats SCALE_VECTOR and advances `at`, for as long as at least `size` bytes remain in the
 * row. */
#define SCALE_VECTORS(T, parts, adds, size)    \
    for (; at + (size) <= bytes; at += (size)) \
    SCALE_VECTOR(T, parts, adds, size, at)

#define DEFINE_KERNEL(name, T, parts, adds)                                                \
    TARGET_ATTRIBUTE static void PREFIXED(SET_PREFIX, name)(const struct arx_plane *plane, \
                                                            const void *factor)            \
    {                                                                                      \
        enum { ELEMENT_BYTES = (parts) * sizeof(T) };                                      \
        DECLARE_PLANE_LOCALS;                                                              \
        T multiplier[2] = {0, 0};                                                          \
                                                                                           \
        memcpy(multiplier, factor, ELEMENT_BYTES);                                         \
        if (bytes == ELEMENT_BYTES) {                                                      \
            EACH_ROW(SCALE_VECTOR(T, parts, adds, ELEMENT_BYTES, 0));                      \
            return;                                                                        \
        }                                                                                  \
        if (bytes % (2 * VECTOR_BYTES) == 0) {                                             \
            EACH_ROW(for (size_t at = 0; at < bytes; at += 2 * VECTOR_BYTES) {             \
                SCALE_VECTOR(T, parts, adds, VECTOR_BYTES, at);                            \
                SCALE_VECTOR(T, parts, adds, VECTOR_BYTES, at + VECTOR_BYTES);             \
            });                                                                            \
            return;                                                                        \
        }                                                                                  \
        EACH_ROW({                                                                         \
            size_t at = 0;                                                                 \
            for (; at + 2 * VECTOR_BYTES <= bytes; at += 2 * VECTOR_BYTES) {               \
                SCALE_VECTOR(T, parts, adds, VECTOR_BYTES, at);                            \
                SCALE_VECTOR(T, parts, adds, VECTOR_BYTES, at + VECTOR_BYTES);             \
            }                                                                              \
            SCALE_VECTORS(T, parts, adds, VECTOR_BYTES);                                   \
            SCALE_VECTORS(T, parts, adds, 16);                                             \
            SCALE_VECTORS(T, parts, adds, ELEMENT_BYTES);                                  \
        });                                                                                \
    }

#define DEFINE_KERNELS_FOR_TYPE(name, T, parts, ...) \
    DEFINE_KERNEL(add_##name, T, parts, true) DEFINE_KERNEL(scale_##name, T, parts, false)
#define ADD_KERNEL_ENTRY(name, ...) PREFIXED(SET_PREFIX, add_##name),
#define SCALE_KERNEL_ENTRY(name, ...) PREFIXED(SET_PREFIX, scale_##name),

ARX_EACH_TYPE(DEFINE_KERNELS_FOR_TYPE)

static const struct arx_kernels PREFIXED(SET_PREFIX,
                                         kernels) = {SET_NAME,
                                                     PREFIXED(SET_PREFIX, copy),
                                                     {ARX_EACH_TYPE(ADD_KERNEL_ENTRY)},
                                                     {ARX_EACH_TYPE(SCALE_KERNEL_ENTRY)}};

#undef SET_PREFIX
#undef SET_NAME
#undef VECTOR_BYTES
#undef TARGET_ATTRIBUTE
