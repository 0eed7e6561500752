#include "base/counters.h"

#include "base/fail.h"

#include <malloc.h>
#include <stdlib.h>

atomic_llong arx_counters[ARX_COUNTER_COUNT];

const char *const arx_counter_names[ARX_COUNTER_COUNT] = {
    [ARX_RMA_OPERATIONS] = "rma_operations", [ARX_FLUSHES] = "flushes",
    [ARX_LOCAL_FLUSHES] = "local_flushes",   [ARX_DATATYPE_COMMITS] = "datatype_commits",
    [ARX_DATATYPE_HITS] = "datatype_hits",   [ARX_DATATYPE_MISSES] = "datatype_misses",
    [ARX_COLLECTIVES] = "collectives",       [ARX_ARENAS] = "arenas",
    [ARX_ARENA_BYTES] = "arena_bytes",       [ARX_TABLE_BYTES] = "table_bytes",
};

static void *counted(void *table)
{
    arx_counter_add(ARX_TABLE_BYTES, malloc_usable_size(table));
    return table;
}

void *arx_table_new(size_t count, size_t size)
{
    return counted(arx_new(count, size));
}

void *arx_table_resize(void *table, size_t count, size_t size)
{
    arx_counter_subtract(ARX_TABLE_BYTES, malloc_usable_size(table));
    return counted(arx_resize(table, count, size));
}

void arx_table_free(void *table)
{
    arx_counter_subtract(ARX_TABLE_BYTES, malloc_usable_size(table));
    free(table);
}
