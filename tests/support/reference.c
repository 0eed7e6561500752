#include "reference.h"

#include "expect.h"

#include <armci.h>
#include <string.h>

static int parts_of(int type)
{
    return type == ARMCI_ACC_CPL || type == ARMCI_ACC_DCP ? 2 : 1;
}

static size_t part_size(int type)
{
    return type == ARMCI_ACC_INT || type == ARMCI_ACC_FLT || type == ARMCI_ACC_CPL ? 4 : 8;
}

size_t reference_size(int type)
{
    return (size_t)parts_of(type) * part_size(type);
}

union part {
    int i;
    long l;
    float f;
    double d;
};

static double load(int type, const void *data, size_t index)
{
    union part part = {.l = 0};

    memcpy(&part, (const char *)data + index * part_size(type), part_size(type));
    if (type == ARMCI_ACC_INT || type == ARMCI_ACC_LNG)
        return type == ARMCI_ACC_INT ? part.i : (double)part.l;
    return part_size(type) == 4 ? part.f : part.d;
}

static void store(int type, void *data, size_t index, double value)
{
    union part part;

    if (type == ARMCI_ACC_INT)
        part.i = (int)value;
    else if (type == ARMCI_ACC_LNG)
        part.l = (long)value;
    else if (part_size(type) == 4)
        part.f = (float)value;
    else
        part.d = value;
    memcpy((char *)data + index * part_size(type), &part, part_size(type));
}

void reference_fill(int type, void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes / part_size(type); i++)
        store(type, data, i, (double)(random_below(15) - 7));
}

void reference_add(int type, const void *scale, const void *src, void *dst, size_t bytes)
{
    const bool is_complex = parts_of(type) == 2;
    const double real = load(type, scale, 0);
    const double imaginary = is_complex ? load(type, scale, 1) : 0;

    for (size_t i = 0; i < bytes / part_size(type); i++) {
        double sum = load(type, dst, i) + real * load(type, src, i);

        if (is_complex)
            sum += (i % 2 == 0 ? -imaginary : imaginary) * load(type, src, i ^ 1);
        store(type, dst, i, sum);
    }
}

long reference_compare(int type, const void *a, const void *b, size_t bytes)
{
    if (memcmp(a, b, bytes) == 0)
        return -1;
    for (size_t i = 0; i < bytes / part_size(type); i++)
        if (load(type, a, i) != load(type, b, i))
            return (long)i;
    return -1;
}
