/* The index of the datatype cache. It maps one side of a strided shape to one of a fixed number
 * of slots, and when all are occupied it reuses the slot that was used least recently. It knows
 * nothing of MPI; the caller keeps a datatype for each slot. */
#pragma once

#include "shape/shape.h"

#define ARX_CACHE_SLOTS 256
#define ARX_CACHE_BUCKETS (2 * ARX_CACHE_SLOTS)
#define ARX_CACHE_KEY_WORDS (2 * ARX_MAX_LEVELS + 2)

struct arx_cache_entry {
    uint64_t key[ARX_CACHE_KEY_WORDS];
    uint64_t last_use;
    struct arx_cache_entry **bucket;
    struct arx_cache_entry *next;
};

/* All zeros is an empty cache. Slots 0 to `used` - 1 are occupied. */
struct arx_cache {
    int used;
    uint64_t uses;
    struct arx_cache_entry *buckets[ARX_CACHE_BUCKETS];
    struct arx_cache_entry entries[ARX_CACHE_SLOTS];
};

enum arx_cache_outcome { ARX_CACHE_HIT, ARX_CACHE_ADDED, ARX_CACHE_EVICTED };

/* Stores in `*slot` the slot for this side of the shape with elements of kind `element`. Unless
 * the result is a hit, the slot is new to this shape and the caller must fill it. */
enum arx_cache_outcome arx_cache_find(struct arx_cache *cache, const struct arx_shape *shape,
                                      enum arx_side side, unsigned element, int *slot);
