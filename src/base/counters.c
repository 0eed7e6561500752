#include "base/counters.h"

atomic_llong arx_counters[ARX_COUNTER_COUNT];

const char *const arx_counter_names[ARX_COUNTER_COUNT] = {
    [ARX_RMA_OPERATIONS] = "rma_operations",
    [ARX_FLUSHES] = "flushes",
    [ARX_LOCAL_FLUSHES] = "local_flushes",
    [ARX_DATATYPE_COMMITS] = "datatype_commits",
    [ARX_DATATYPE_HITS] = "datatype_hits",
    [ARX_DATATYPE_MISSES] = "datatype_misses",
    [ARX_COLLECTIVES] = "collectives",
    [ARX_ARENAS] = "arenas",
    [ARX_ARENA_BYTES] = "arena_bytes",
    [ARX_TABLE_BYTES] = "table_bytes",
    [ARX_SERVER_REQUESTS] = "server_requests",
    [ARX_ALLOCATED_BYTES] = "allocated_bytes",
    [ARX_PEAK_ALLOCATED_BYTES] = "peak_allocated_bytes",
    [ARX_PEAK_ARENA_BYTES] = "peak_arena_bytes",
};
