/* One set of kernels. kernels.c includes this once for each instruction set, having defined
 * SET (a prefix), SET_NAME, WIDTH (the bytes in a vector register) and TARGET (an attribute). */

#define EACH_ROW(statement)                                                                 \
    for (size_t rows = plane->rows; rows > 0; rows--, dst += dst_stride, src += src_stride) \
    statement

#define UNPACK_PLANE                                \
    char *dst = plane->dst;                         \
    const char *src = plane->src;                   \
    const ptrdiff_t dst_stride = plane->dst_stride; \
    const ptrdiff_t src_stride = plane->src_stride; \
    const size_t bytes = plane->bytes

/* Copies a row of between `size` and twice `size` bytes as two pieces, its first and its last
 * `size` bytes, which may overlap. Both are loaded before either is stored, so this is right
 * even if the source and the destination overlap. */
#define COPY_ENDS(size)                                                         \
    EACH_ROW({                                                                  \
        const VECTOR(char, size) head = LOAD(char, size, src);                  \
        const VECTOR(char, size) tail = LOAD(char, size, src + bytes - (size)); \
        STORE(char, size, dst, head);                                           \
        STORE(char, size, dst + bytes - (size), tail);                          \
    })

TARGET static void NAMED(SET, copy)(const struct arx_plane *plane, const void *factor)
{
    UNPACK_PLANE;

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

/* Scales, and perhaps adds, `size` bytes at offset `at`. For complex numbers (`parts` is 2),
 * each lane of the vector also gets the other part of its number times the imaginary part of the
 * factor, which is negated for the real lanes. */
#define STEP(T, parts, adds, size, at)                                           \
    do {                                                                         \
        const VECTOR(T, size) term = LOAD(T, size, src + (at));                  \
        VECTOR(T, size) result = term * by[0];                                   \
        if ((parts) == 2) {                                                      \
            enum { LANES = (size) / sizeof(T) };                                 \
            VECTOR(T, size) partner = term, cross = term;                        \
            _Pragma("GCC unroll 16") for (size_t lane = 0; lane < LANES; lane++) \
            {                                                                    \
                partner[lane] = term[(lane ^ 1) % LANES];                        \
                cross[lane] = lane & 1 ? by[1] : -by[1];                         \
            }                                                                    \
            result += partner * cross;                                           \
        }                                                                        \
        if (adds)                                                                \
            result += LOAD(T, size, dst + (at));                                 \
        STORE(T, size, dst + (at), result);                                      \
    } while (0)

/* Repeats STEP, and advances `at`, for as long as another `size` bytes remain in the row. */
#define STEPS(T, parts, adds, size)            \
    for (; at + (size) <= bytes; at += (size)) \
    STEP(T, parts, adds, size, at)

#define KERNEL(name, T, parts, adds)                                                       \
    TARGET static void NAMED(SET, name)(const struct arx_plane *plane, const void *factor) \
    {                                                                                      \
        enum { ELEMENT = (parts) * sizeof(T) };                                            \
        UNPACK_PLANE;                                                                      \
        T by[2] = {0, 0};                                                                  \
                                                                                           \
        memcpy(by, factor, ELEMENT);                                                       \
        if (bytes == ELEMENT) {                                                            \
            EACH_ROW(STEP(T, parts, adds, ELEMENT, 0));                                    \
            return;                                                                        \
        }                                                                                  \
        if (bytes % (2 * WIDTH) == 0) {                                                    \
            EACH_ROW(for (size_t at = 0; at < bytes; at += 2 * WIDTH) {                    \
                STEP(T, parts, adds, WIDTH, at);                                           \
                STEP(T, parts, adds, WIDTH, at + WIDTH);                                   \
            });                                                                            \
            return;                                                                        \
        }                                                                                  \
        EACH_ROW({                                                                         \
            size_t at = 0;                                                                 \
            for (; at + 2 * WIDTH <= bytes; at += 2 * WIDTH) {                             \
                STEP(T, parts, adds, WIDTH, at);                                           \
                STEP(T, parts, adds, WIDTH, at + WIDTH);                                   \
            }                                                                              \
            STEPS(T, parts, adds, WIDTH);                                                  \
            STEPS(T, parts, adds, 16);                                                     \
            STEPS(T, parts, adds, ELEMENT);                                                \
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
