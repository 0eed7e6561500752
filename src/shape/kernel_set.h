/* This file defines the loops that copy, scale and add data (the kernels) for one instruction set.
 * kernels.c includes the file once for each instruction set, after defining four macros. SET is the
 * prefix of the function names, SET_NAME is the name that users see, WIDTH is the size of a vector
 * register in bytes, and TARGET is the function attribute that enables the instruction set. */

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

TARGET static void NAMED(SET, copy)(const struct arx_plane *plane, const void *factor)
{
    DECLARE_PLANE_LOCALS;

    (void)factor;
    if (bytes == 8) {
        EACH_ROW(memmove(dst, src, 8));
    } else if (bytes == 4) {
        EACH_ROW(memmove(dst, src, 4));
    } else if (bytes < 8 || bytes > 4 * WIDTH) {
        EACH_ROW(memmove(dst, src, bytes));
    } else if (bytes <= 16) {
        COPY_ENDS(8);
    } else if (bytes <= 32) {
        COPY_ENDS(16);
#if WIDTH >= 32
    } else if (bytes <= 64) {
        COPY_ENDS(32);
#endif
#if WIDTH >= 64
    } else if (bytes <= 128) {
        COPY_ENDS(64);
#endif
    } else {
        EACH_ROW({
            const VECTOR(char, WIDTH) first = LOAD(char, WIDTH, src);
            const VECTOR(char, WIDTH) second = LOAD(char, WIDTH, src + WIDTH);
            const VECTOR(char, WIDTH) third = LOAD(char, WIDTH, src + bytes - 2 * WIDTH);
            const VECTOR(char, WIDTH) fourth = LOAD(char, WIDTH, src + bytes - WIDTH);
            STORE(char, WIDTH, dst, first);
            STORE(char, WIDTH, dst + WIDTH, second);
            STORE(char, WIDTH, dst + bytes - 2 * WIDTH, third);
            STORE(char, WIDTH, dst + bytes - WIDTH, fourth);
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

#define KERNEL(name, T, parts, adds)                                                       \
    TARGET static void NAMED(SET, name)(const struct arx_plane *plane, const void *factor) \
    {                                                                                      \
        enum { ELEMENT = (parts) * sizeof(T) };                                            \
        DECLARE_PLANE_LOCALS;                                                              \
        T multiplier[2] = {0, 0};                                                          \
                                                                                           \
        memcpy(multiplier, factor, ELEMENT);                                               \
        if (bytes == ELEMENT) {                                                            \
            EACH_ROW(SCALE_VECTOR(T, parts, adds, ELEMENT, 0));                            \
            return;                                                                        \
        }                                                                                  \
        if (bytes % (2 * WIDTH) == 0) {                                                    \
            EACH_ROW(for (size_t at = 0; at < bytes; at += 2 * WIDTH) {                    \
                SCALE_VECTOR(T, parts, adds, WIDTH, at);                                   \
                SCALE_VECTOR(T, parts, adds, WIDTH, at + WIDTH);                           \
            });                                                                            \
            return;                                                                        \
        }                                                                                  \
        EACH_ROW({                                                                         \
            size_t at = 0;                                                                 \
            for (; at + 2 * WIDTH <= bytes; at += 2 * WIDTH) {                             \
                SCALE_VECTOR(T, parts, adds, WIDTH, at);                                   \
                SCALE_VECTOR(T, parts, adds, WIDTH, at + WIDTH);                           \
            }                                                                              \
            SCALE_VECTORS(T, parts, adds, WIDTH);                                          \
            SCALE_VECTORS(T, parts, adds, 16);                                             \
            SCALE_VECTORS(T, parts, adds, ELEMENT);                                        \
        });                                                                                \
    }

#define KERNELS_OF(name, T, parts, ...) \
    KERNEL(add_##name, T, parts, true) KERNEL(scale_##name, T, parts, false)
#define ADD_OF(name, ...) NAMED(SET, add_##name),
#define SCALE_OF(name, ...) NAMED(SET, scale_##name),

ARX_EACH_TYPE(KERNELS_OF)

static const struct arx_kernels NAMED(SET, kernels) = {
    SET_NAME, NAMED(SET, copy), {ARX_EACH_TYPE(ADD_OF)}, {ARX_EACH_TYPE(SCALE_OF)}};

#undef SET
#undef SET_NAME
#undef WIDTH
#undef TARGET
