#include "channel/staging.h"

#include "base/fail.h"

#include <assert.h>
#include <stdlib.h>

/* This header lies in memory just before each staging buffer. */
struct arx_staging_header {
    _Alignas(ARX_CACHE_LINE) struct arx_staging_header *next;
    size_t bytes; /* the size that was asked for, which may be below the buffer's capacity */
};

static int size_class_of(size_t bytes)
{
    return 64 - __builtin_clzl(arx_max(bytes, ARX_CACHE_LINE) - 1);
}

/* The buffer that was freed last is reused first, because it is most likely to be in the
 * processor's cache and registered with the network card. */
void *arx_staging_acquire(struct arx_staging *staging, size_t bytes)
{
    assert(bytes <= ARX_MAX_STAGING_BUFFER_BYTES);
    const int size_class = size_class_of(bytes);
    const size_t capacity = (size_t)1 << size_class;
    struct arx_staging_header *header = staging->free[size_class];

    if (header != NULL) {
        staging->free[size_class] = header->next;
        staging->bytes_free -= capacity;
    } else if ((header = aligned_alloc(ARX_CACHE_LINE, sizeof *header + capacity)) == NULL) {
        arx_fail("no memory for a staging buffer of %zu bytes", capacity);
    }
    header->bytes = bytes;
    staging->bytes_in_use += bytes;
    return header + 1;
}

void arx_staging_release(struct arx_staging *staging, void *buffer)
{
    if (buffer == NULL)
        return;
    struct arx_staging_header *header = (struct arx_staging_header *)buffer - 1;
    const int size_class = size_class_of(header->bytes);

    staging->bytes_in_use -= header->bytes;
    /* If the unused buffers take too much memory, free them all. Otherwise buffers of sizes that
     * the program no longer needs would stay for ever. */
    if (staging->bytes_free > 2 * ARX_STAGING_LIMIT)
        arx_staging_destroy(staging);
    header->next = staging->free[size_class];
    staging->free[size_class] = header;
    staging->bytes_free += (size_t)1 << size_class;
}

void arx_staging_destroy(struct arx_staging *staging)
{
    for (size_t size_class = 0; size_class < ARX_COUNT_OF(staging->free); size_class++)
        while (staging->free[size_class] != NULL) {
            struct arx_staging_header *header = staging->free[size_class];

            staging->free[size_class] = header->next;
            free(header);
        }
    staging->bytes_free = 0;
}
