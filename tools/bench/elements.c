#include "elements.h"

#include <armci.h>

/* The loops are the limit for accumulates, so they are as wide as this processor allows. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__)
#define WIDEST __attribute__((target_clones("avx512f", "avx2", "default"), optimize("O3")))
#else
#define WIDEST
#endif

#define REAL(name, type)                                                          \
    static void store_##name(void *element, int value)                            \
    {                                                                             \
        *(type *)element = (type)value;                                           \
    }                                                                             \
    WIDEST static void add_##name(void *restrict sum, const void *restrict terms, \
                                  const void *scale, size_t bytes)                \
    {                                                                             \
        const type factor = *(const type *)scale;                                 \
                                                                                  \
        for (size_t i = 0; i < bytes / sizeof(type); i++)                         \
            ((type *)sum)[i] += factor * ((const type *)terms)[i];                \
    }

#define COMPLEX(name, type)                                                       \
    static void store_##name(void *element, int value)                            \
    {                                                                             \
        ((type *)element)[0] = (type)value;                                       \
        ((type *)element)[1] = (type)(value % 7);                                 \
    }                                                                             \
    WIDEST static void add_##name(void *restrict sum, const void *restrict terms, \
                                  const void *scale, size_t bytes)                \
    {                                                                             \
        const type real = ((const type *)scale)[0];                               \
        const type imaginary = ((const type *)scale)[1];                          \
        const type *term = terms;                                                 \
                                                                                  \
        for (size_t i = 0; i < bytes / sizeof(type); i += 2) {                    \
            ((type *)sum)[i] += real * term[i] - imaginary * term[i + 1];         \
            ((type *)sum)[i + 1] += real * term[i + 1] + imaginary * term[i];     \
        }                                                                         \
    }

/* Unsigned, because the sums of a long timing wrap around. */
REAL(int, unsigned)
REAL(long, unsigned long)
REAL(float, float)
REAL(double, double)
COMPLEX(complex, float)
COMPLEX(double_complex, double)

static void store_byte(void *element, int value)
{
    *(unsigned char *)element = (unsigned char)value;
}

/* With these scales every product is exact, so results can be compared bit for bit. */
const struct element bytes_only = {1, store_byte, 0, NULL, NULL};
const struct element doubles = {8, store_double, ARMCI_ACC_DBL, (double[]){1}, add_double};
const struct element halved_doubles = {8, store_double, ARMCI_ACC_DBL, (double[]){0.5}, add_double};
const struct element tripled_ints = {4, store_int, ARMCI_ACC_INT, (int[]){3}, add_int};
const struct element negated_longs = {8, store_long, ARMCI_ACC_LNG, (long[]){-1}, add_long};
const struct element halved_floats = {4, store_float, ARMCI_ACC_FLT, (float[]){0.5F}, add_float};
const struct element rotated_complex = {8, store_complex, ARMCI_ACC_CPL, (float[]){0.5F, 2},
                                        add_complex};
const struct element rotated_double_complex = {16, store_double_complex, ARMCI_ACC_DCP,
                                               (double[]){0.5, 2}, add_double_complex};
