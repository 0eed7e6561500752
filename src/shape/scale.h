/* The element types of accumulates, and the factor that goes with them. */
#ifndef ARX_SCALE_H
#define ARX_SCALE_H

#include "base/compiler.h"

#include <string.h>

enum arx_type { ARX_INT, ARX_LONG, ARX_FLOAT, ARX_DOUBLE, ARX_COMPLEX, ARX_DCOMPLEX, ARX_TYPES };

struct arx_scale {
    enum arx_type type;
    const void *factor; /* one element, of any alignment */
};

ARX_INLINE size_t arx_type_size(enum arx_type type)
{
    static const unsigned char sizes[ARX_TYPES] = {4, 8, 4, 8, 8, 16};

    return sizes[type];
}

/* A scale that outlives the call which gave it. */
struct arx_saved_scale {
    enum arx_type type;
    char factor[16];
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

/* Complex numbers with a real factor are just twice as many reals, which is faster, and keeps an
 * infinite part from turning the other into a NaN. */
ARX_INLINE struct arx_scale arx_scale_simplify(struct arx_scale scale)
{
    if (scale.type == ARX_COMPLEX) {
        float parts[2];

        memcpy(parts, scale.factor, sizeof parts);
        scale.type = parts[1] == 0 ? ARX_FLOAT : ARX_COMPLEX;
    } else if (scale.type == ARX_DCOMPLEX) {
        double parts[2];

        memcpy(parts, scale.factor, sizeof parts);
        scale.type = parts[1] == 0 ? ARX_DOUBLE : ARX_DCOMPLEX;
    }
    return scale;
}

/* The factor 1 for the type, or for its parts if it is complex. */
static inline struct arx_scale arx_scale_one(enum arx_type type)
{
    static const int int_one = 1;
    static const long long_one = 1;
    static const float float_one = 1;
    static const double double_one = 1;
    static const struct arx_scale ones[ARX_TYPES] = {
        {ARX_INT, &int_one},       {ARX_LONG, &long_one},   {ARX_FLOAT, &float_one},
        {ARX_DOUBLE, &double_one}, {ARX_FLOAT, &float_one}, {ARX_DOUBLE, &double_one},
    };

    return ones[type];
}

/* Takes a simplified scale. */
static inline bool arx_scale_is_one(struct arx_scale scale)
{
    const struct arx_scale one = arx_scale_one(scale.type);

    return one.type == scale.type && memcmp(one.factor, scale.factor, arx_type_size(one.type)) == 0;
}

#endif
