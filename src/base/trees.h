/* Helpers for the C library's balanced trees (tsearch), which hold pointers to records. An empty
 * tree is a NULL pointer, and tdelete removes a record. */
#pragma once

#include "base/alloc.h"

#include <search.h>
#include <stdlib.h>

/* Returns -1, 0 or 1, as a comparison function must. */
static inline int arx_compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* Does nothing if the tree holds an equal record already. */
static inline void arx_tree_insert(void **tree, const void *record, comparison_fn_t compare)
{
    if (tsearch(record, tree, compare) == NULL)
        arx_fail("no memory for a node of a tree");
}

/* Returns the record that equals `key`, or NULL. */
static inline void *arx_tree_find(void *const *tree, const void *key, comparison_fn_t compare)
{
    void **node = tfind(key, tree, compare);

    return node != NULL ? *node : NULL;
}
