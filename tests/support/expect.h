/* The one assertion of all test programs, and their random numbers. */
#ifndef EXPECT_H
#define EXPECT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define KIB 1024L
#define MIB (1024 * KIB)

extern atomic_long expectations_met;

/* Printed with a failure; a test may describe its current case here. */
extern char test_context[256];

_Noreturn void expectation_failed(const char *file, int line, const char *text, double got,
                                  double wanted);

static inline void expect_equal(double got, double wanted, const char *file, int line,
                                const char *text)
{
    if (got != wanted)
        expectation_failed(file, line, text, got, wanted);
    atomic_fetch_add_explicit(&expectations_met, 1, memory_order_relaxed);
}

/* For numbers that a double holds exactly. */
#define EXPECT_EQ(got, wanted)                                                      \
    do {                                                                            \
        const __auto_type expect_got = (got);                                       \
        const __auto_type expect_wanted = (wanted);                                 \
        expect_equal((double)expect_got, (double)expect_wanted, __FILE__, __LINE__, \
                     #got " == " #wanted);                                          \
    } while (0)
#define EXPECT(condition) expect_equal(!!(condition), 1, __FILE__, __LINE__, #condition)

/* Prints the line that the runner looks for. */
int report_success(long expectations);

/* Each thread has a sequence of its own. */
void random_seed(uint64_t seed);
long random_below(long bound);

/* Zeroed, and never NULL. */
void *new_array(long count, size_t size);

#endif
