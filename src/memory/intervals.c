#include "memory/intervals.h"

#include "base/alloc.h"

#include <assert.h>
#include <string.h>

void arx_intervals_insert(struct arx_intervals *set, struct arx_interval interval)
{
    if (set->count == set->capacity) {
        set->capacity = set->capacity > 0 ? 2 * set->capacity : 1;
        set->items = arx_table_resize(set->items, set->capacity, sizeof *set->items);
    }
    size_t at = set->count++;
    for (; at > 0 && set->items[at - 1].start > interval.start; at--)
        set->items[at] = set->items[at - 1];
    set->items[at] = interval;
}

void arx_intervals_remove(struct arx_intervals *set, size_t start)
{
    const struct arx_interval *item = arx_intervals_find(set, start);

    assert(item != NULL && item->start == start);
    const size_t at = (size_t)(item - set->items);
    memmove(&set->items[at], item + 1, (--set->count - at) * sizeof *item);
    if (set->count == 0) {
        arx_table_free(set->items);
        *set = (struct arx_intervals){.items = NULL};
    }
}
