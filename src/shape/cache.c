#include "shape/cache.h"

#include <string.h>

/* Writes the cache key for one side of a shape into `key`, and returns the key's length in words.
 * The first word holds the number of levels, so that a key can never be a prefix of a longer
 * key. */
static size_t make_key(uint64_t *key, const struct arx_shape *shape, enum arx_side side,
                       unsigned element)
{
    size_t words = 0;

    key[words++] = (uint64_t)element << 32 | (unsigned)shape->levels;
    key[words++] = shape->count[0];
    for (int level = 1; level <= shape->levels; level++) {
        key[words++] = shape->count[level];
        key[words++] = (uint64_t)shape->stride[side][level];
    }
    return words;
}

static size_t bucket_of(const uint64_t *key, size_t words)
{
    uint64_t hash = 0;

    for (size_t word = 0; word < words; word++)
        hash = arx_hash_step(hash, key[word]);
    return (hash >> 32) % (uint64_t)ARX_CACHE_BUCKETS;
}

/* Removes the least recently used entry from its hash bucket, and returns the entry. The linear
 * scan costs little compared with building the MPI datatype that will replace the evicted one. */
static struct arx_cache_entry *evict_oldest(struct arx_cache *cache)
{
    struct arx_cache_entry *oldest = cache->entries;

    for (int slot = 1; slot < ARX_CACHE_SLOTS; slot++)
        if (cache->entries[slot].last_use < oldest->last_use)
            oldest = &cache->entries[slot];

    struct arx_cache_entry **link = oldest->bucket;
    while (*link != oldest)
        link = &(*link)->next;
    *link = oldest->next;
    return oldest;
}

enum arx_cache_outcome arx_cache_find(struct arx_cache *cache, const struct arx_shape *shape,
                                      enum arx_side side, unsigned element, int *slot)
{
    uint64_t key[ARX_CACHE_KEY_WORDS];
    const size_t words = make_key(key, shape, side, element);
    struct arx_cache_entry **bucket = &cache->buckets[bucket_of(key, words)];
    struct arx_cache_entry *entry = *bucket;
    enum arx_cache_outcome outcome = ARX_CACHE_HIT;

    while (entry != NULL && memcmp(entry->key, key, words * sizeof *key) != 0)
        entry = entry->next;
    if (entry == NULL) {
        outcome = cache->used < ARX_CACHE_SLOTS ? ARX_CACHE_ADDED : ARX_CACHE_EVICTED;
        entry = outcome == ARX_CACHE_ADDED ? &cache->entries[cache->used++] : evict_oldest(cache);
        memcpy(entry->key, key, words * sizeof *key);
        entry->bucket = bucket;
        entry->next = *bucket;
        *bucket = entry;
    }
    entry->last_use = ++cache->uses;
    *slot = (int)(entry - cache->entries);
    return outcome;
}
