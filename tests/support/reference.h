/* Accumulates as plain loops: the model that the library's are compared with. */
#ifndef REFERENCE_H
#define REFERENCE_H

#include <stddef.h>

/* Types are ARMCI_ACC_*. */
#define ACC_TYPES 6

size_t reference_size(int type);

/* Whole elements with small integer values, so that sums are exact in any order. */
void reference_fill(int type, void *data, size_t bytes);

void reference_add(int type, const void *scale, const void *src, void *dst, size_t bytes);

/* The index of the first part that differs in value, or -1. */
long reference_compare(int type, const void *a, const void *b, size_t bytes);

#endif
