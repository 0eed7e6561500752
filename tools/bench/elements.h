/* The element types and scales of the transfers, and the plain loop that accumulates each. */
#ifndef ELEMENTS_H
#define ELEMENTS_H

#include <stddef.h>

/* sum[i] += *scale * terms[i], for `bytes` bytes of elements. */
typedef void add_loop(void *restrict sum, const void *restrict terms, const void *scale,
                      size_t bytes);

struct element {
    int size;
    void (*store)(void *element, int value);
    /* For accumulates: */
    int armci_type;
    void *scale;
    add_loop *add;
};

#define LARGEST_ELEMENT 16

extern const struct element bytes_only, doubles, halved_doubles, tripled_ints, negated_longs,
    halved_floats, rotated_complex, rotated_double_complex;

#endif
