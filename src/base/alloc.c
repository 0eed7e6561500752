#include "base/alloc.h"

#include "base/counters.h"

#include <malloc.h>
#include <stdlib.h>

static void *require_memory(void *memory, size_t count, size_t size)
{
    if (memory == NULL)
        arx_fail("no memory for a table of %zu entries of %zu bytes", count, size);
    return memory;
}

void *arx_new(size_t count, size_t size)
{
    return require_memory(calloc(arx_max(count, 1), size), count, size);
}

/* This function checks for overflow itself and calls realloc, because glibc has no reallocarray
 * before version 2.26. */
void *arx_resize(void *array, size_t count, size_t size)
{
    size_t bytes;
    const bool overflows = __builtin_mul_overflow(arx_max(count, 1), size, &bytes);

    return require_memory(overflows ? NULL : realloc(array, bytes), count, size);
}

static void *count_table_bytes(void *table)
{
    arx_counter_add(ARX_TABLE_BYTES, malloc_usable_size(table));
    return table;
}

void *arx_table_new(size_t count, size_t size)
{
    return count_table_bytes(arx_new(count, size));
}

void *arx_table_resize(void *table, size_t count, size_t size)
{
    arx_counter_subtract(ARX_TABLE_BYTES, malloc_usable_size(table));
    return count_table_bytes(arx_resize(table, count, size));
}

void arx_table_free(void *table)
{
    arx_counter_subtract(ARX_TABLE_BYTES, malloc_usable_size(table));
    free(table);
}
