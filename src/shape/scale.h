/* This header defines the element types of accumulates. A *scale* is an element type together with
 * the factor by which an accumulate multiplies its source data. */
#pragma once

#include "base/compiler.h"

#include <string.h>

/* This table has one row for each element type, in the order of the ARMCI_ACC_* constants in
 * armci.h. An element consists of *parts*: two for a complex number, and otherwise one.
 *
 * The columns are the type's name, the C type of a part, the number of parts, the name of a part's
 * type, the MPI datatype of a part, and the value of the type's constant in the original ARMCI
 * library. Integer parts have unsigned C types, so that sums wrap round on overflow. */
#define ARX_EACH_TYPE(X)                          \
    X(INT, unsigned, 1, INT, MPI_INT, 37)         \
    X(LONG, unsigned long, 1, LONG, MPI_LONG, 42) \
    X(FLOAT, float, 1, FLOAT, MPI_FLOAT, 39)      \
    X(DOUBLE, double, 1, DOUBLE, MPI_DOUBLE, 38)  \
    X(COMPLEX, float, 2, FLOAT, MPI_FLOAT, 40)    \
    X(DCOMPLEX, double, 2, DOUBLE, MPI_DOUBLE, 41)

#define ARX_TYPE_ENUMERATOR(name, ...) ARX_##name,
enum arx_type { ARX_EACH_TYPE(ARX_TYPE_ENUMERATOR) ARX_TYPE_COUNT };

/* The size of every element type is a power of two, and is at most this many bytes. */
#define ARX_MAX_ELEMENT_BYTES 16

struct arx_scale {
    enum arx_type type;
    const void *factor; /* points to one element of that type, which need not be aligned */
};

ARX_INLINE size_t arx_type_size(enum arx_type type)
{
#define ARX_TYPE_SIZE(name, T, parts, ...) (parts) * sizeof(T),
    static const unsigned char sizes[] = {ARX_EACH_TYPE(ARX_TYPE_SIZE)};

    return sizes[type];
}

/* Returns whether the type is an integer type. Integer accumulates give the same sum in any order,
 * whereas floating-point accumulates do not. */
static inline bool arx_type_is_integer(enum arx_type type)
{
#define ARX_TYPE_IS_INTEGER(name, T, ...) (T)0.5 == 0,
    static const bool answers[] = {ARX_EACH_TYPE(ARX_TYPE_IS_INTEGER)};

    return answers[type];
}

/* This struct holds a copy of an accumulate's type and factor. An operation needs the copy if it is
 * carried out after its call has returned, when the program's factor may no longer exist. */
struct arx_saved_scale {
    enum arx_type type;
    char factor[ARX_MAX_ELEMENT_BYTES];
};

static inline struct arx_saved_scale arx_scale_save(struct arx_scale scale)
{
    struct arx_saved_scale saved = {.type = scale.type};

    if (scale.factor != NULL)
        memcpy(saved.factor, scale.factor, arx_type_size(scale.type));
    return saved;
}

static inline struct arx_scale arx_scale_restore(const struct arx_saved_scale *saved)
{
    return (struct arx_scale){saved->type, saved->factor};
}

/* If the type is complex and the factor has no imaginary part, returns the scale with the matching
 * real type; otherwise returns the scale unchanged. Treating each complex number as two real
 * numbers is faster, and it keeps an infinite real or imaginary part from turning the other part
 * into a NaN. */
ARX_INLINE struct arx_scale arx_scale_simplify(struct arx_scale scale)
{
#define ARX_RETURN_SIMPLIFIED_SCALE(name, T, parts, part, ...) \
    if ((parts) == 2 && scale.type == ARX_##name) {            \
        T factor[2];                                           \
        memcpy(factor, scale.factor, sizeof factor);           \
        if (factor[1] == 0)                                    \
            scale.type = ARX_##part;                           \
        return scale;                                          \
    }
    ARX_EACH_TYPE(ARX_RETURN_SIMPLIFIED_SCALE)
    return scale;
}

/* Returns a scale whose factor is 1. For a complex type, the result has the matching real type. */
static inline struct arx_scale arx_scale_one(enum arx_type type)
{
#define ARX_DEFINE_FACTOR_ONE(name, T, ...) static const T one_##name = 1;
#define ARX_SCALE_OF_ONE(name, T, parts, part, ...) {ARX_##part, &one_##name},
    ARX_EACH_TYPE(ARX_DEFINE_FACTOR_ONE)
    static const struct arx_scale ones[] = {ARX_EACH_TYPE(ARX_SCALE_OF_ONE)};

    return ones[type];
}

/* Returns whether the factor is 1. `scale` must be a result of arx_scale_simplify. */
static inline bool arx_scale_is_one(struct arx_scale scale)
{
    const struct arx_scale one = arx_scale_one(scale.type);

    return one.type == scale.type && memcmp(one.factor, scale.factor, arx_type_size(one.type)) == 0;
}
