/* This module is the index of the cache of MPI datatypes. It maps the source or destination layout
 * of a strided transfer to one of a fixed number of slots. When all slots are occupied, it reuses
 * the least recently used slot. The module does not call MPI; the caller keeps the datatype that
 * belongs to each slot. */
#pragma once

#include "shape/shape.h"

#define ARX_CACHE_SLOTS 256
#define ARX_CACHE_BUCKETS (2 * ARX_CACHE_SLOTS)
#define ARX_CACHE_KEY_WORDS (2 * ARX_MAX_LEVELS + 2)

struct arx_cache_entry {
    uint64_t key[ARX_CACHE_KEY_WORDS];
    uint64_t last_use;               /* the cache's `uses` when this entry was last looked up */
    struct arx_cache_entry **bucket; /* the head of the hash chain that holds this entry */
    struct arx_cache_entry *next;
};

/* A struct that is filled with zeros is an empty cache. Slots 0 to `used` - 1 are occupied. */
struct arx_cache {
    int used;
    uint64_t uses; /* the number of lookups so far */
    struct arx_cache_entry *buckets[ARX_CACHE_BUCKETS];
    struct arx_cache_entry entries[ARX_CACHE_SLOTS];
};

enum arx_cache_outcome { ARX_CACHE_HIT, ARX_CACHE_ADDED, ARX_CACHE_EVICTED };

/* Finds or assigns the slot for one side (source or destination) of `shape` with the element type
 * `element`, and stores the slot's number in `*slot`. Unless the result is ARX_CACHE_HIT, the slot
 * has just been assigned, and the caller must build a datatype for it. */
enum arx_cache_outcome arx_cache_find(struct arx_cache *cache, const struct arx_shape *shape,
                                      enum arx_side side, unsigned element, int *slot);
