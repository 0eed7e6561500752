/* This module counts the operations that this process has made and the memory that it holds.
 * ARMCIX_Counter and the profile report the counters, and the tests read them to see which path an
 * operation took. */
#pragma once

#include "base/compiler.h"

#include <stdatomic.h>

enum arx_counter {
    ARX_RMA_OPERATIONS,
    ARX_FLUSHES,
    ARX_LOCAL_FLUSHES,
    ARX_DATATYPE_COMMITS,
    ARX_DATATYPE_HITS, /* lookups that found their datatype in the cache */
    ARX_DATATYPE_MISSES,
    ARX_COLLECTIVES,     /* collective operations that went through MPI */
    ARX_ARENAS,          /* the arenas (windows that hold allocations) that exist now */
    ARX_ARENA_BYTES,     /* the physical memory behind this process's parts of the arenas */
    ARX_TABLE_BYTES,     /* the heap memory in the library's long-lived tables */
    ARX_SERVER_REQUESTS, /* requests that this process has sent to servers */
    ARX_ALLOCATED_BYTES, /* what the program has asked for and not yet freed */
    ARX_PEAK_ALLOCATED_BYTES,
    ARX_PEAK_ARENA_BYTES,
    ARX_COUNTER_COUNT
};

ARX_EXTERN atomic_llong arx_counters[ARX_COUNTER_COUNT];
ARX_EXTERN const char *const arx_counter_names[ARX_COUNTER_COUNT];

static inline void arx_counter_add(enum arx_counter counter, size_t amount)
{
    atomic_fetch_add_explicit(&arx_counters[counter], (long long)amount, memory_order_relaxed);
}

/* Adds 1 to a counter with a plain load and store, which is cheaper than an atomic add. The caller
 * must make sure that no other thread changes the counter at the same time. */
static inline void arx_counter_increment_unshared(enum arx_counter counter)
{
    atomic_store_explicit(&arx_counters[counter],
                          atomic_load_explicit(&arx_counters[counter], memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

static inline void arx_counter_subtract(enum arx_counter counter, size_t amount)
{
    atomic_fetch_sub_explicit(&arx_counters[counter], (long long)amount, memory_order_relaxed);
}

/* Adds `amount` to `counter`, and raises the counter `peak` to the new value if that value is
 * higher. Only one thread at a time may call this function. */
static inline void arx_counter_add_with_peak(enum arx_counter counter, enum arx_counter peak,
                                             size_t amount)
{
    arx_counter_add(counter, amount);
    if (arx_counters[counter] > arx_counters[peak])
        arx_counters[peak] = arx_counters[counter];
}
