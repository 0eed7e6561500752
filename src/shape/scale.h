/* The element types of accumulates. A scale is such a type together with the factor that the
 * source is multiplied by. */
#pragma once

#include "base/compiler.h"

#include <string.h>

/* One row for each type, in the order of the constants in armci.h. The columns are: its name;
 * the C type of one part, which is unsigned for integers so that sums wrap round; the number of
 * parts; the name of one part's type; MPI's datatype for one part; and legacy ARMCI's constant. */
#define ARX_EACH_TYPE(X)                          \
    X(INT, unsigned, 1, INT, MPI_INT, 37)         \
    X(LONG, unsigned long, 1, LONG, MPI_LONG, 42) \
    X(FLOAT, float, 1, FLOAT, MPI_FLOAT, 39)      \
    X(DOUBLE, double, 1, DOUBLE, MPI_DOUBLE, 38)  \
    X(COMPLEX, float, 2, FLOAT, MPI_FLOAT, 40)    \
    X(DCOMPLEX, double, 2, DOUBLE, MPI_DOUBLE, 41)

#define ARX_TYPE_NAME(name, ...) ARX_##name,
enum arx_type { ARX_EACH_TYPE(ARX_TYPE_NAME) ARX_TYPES };

/* Every type's size is a power of two, up to this. */
#define ARX_LARGEST_ELEMENT 16

struct arx_scale {
    enum arx_type type;
    const void *factor; /* one element, of any alignment */
};

ARX_INLINE size_t arx_type_size(enum arx_type type)
{
#define ARX_TYPE_SIZE(name, T, parts, ...) (parts) * sizeof(T),
    static const unsigned char sizes[] = {ARX_EACH_TYPE(ARX_TYPE_SIZE)};

    return sizes[type];
}

/* Sums of integers come out the same in any order, and sums of floating-point numbers do not. */
static inline bool arx_type_is_integer(enum arx_type type)
{
#define ARX_TYPE_IS_INTEGER(name, T, ...) (T)0.5 == 0,
    static const bool answers[] = {ARX_EACH_TYPE(ARX_TYPE_IS_INTEGER)};

    return answers[type];
}

/* A copy of a scale, for an operation that is carried out after its call has returned. */
struct arx_saved_scale {
    enum arx_type type;
    char factor[ARX_LARGEST_ELEMENT];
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

/* Treats complex numbers with a real factor as twice as many real numbers. That is faster, and
 * it keeps an infinite part from turning the other part into a NaN. */
ARX_INLINE struct arx_scale arx_scale_simplify(struct arx_scale scale)
{
#define ARX_SIMPLIFY(name, T, parts, part, ...)      \
    if ((parts) == 2 && scale.type == ARX_##name) {  \
        T factor[2];                                 \
        memcpy(factor, scale.factor, sizeof factor); \
        if (factor[1] == 0)                          \
            scale.type = ARX_##part;                 \
        return scale;                                \
    }
    ARX_EACH_TYPE(ARX_SIMPLIFY)
    return scale;
}

/* The factor 1 for the type, or for its parts if it is complex. */
static inline struct arx_scale arx_scale_one(enum arx_type type)
{
#define ARX_ONE(name, T, ...) static const T one_##name = 1;
#define ARX_SCALE_OF_ONE(name, T, parts, part, ...) {ARX_##part, &one_##name},
    ARX_EACH_TYPE(ARX_ONE)
    static const struct arx_scale ones[] = {ARX_EACH_TYPE(ARX_SCALE_OF_ONE)};

    return ones[type];
}

/* The scale must have been through arx_scale_simplify. */
static inline bool arx_scale_is_one(struct arx_scale scale)
{
    const struct arx_scale one = arx_scale_one(scale.type);

    return one.type == scale.type && memcmp(one.factor, scale.factor, arx_type_size(one.type)) == 0;
}
