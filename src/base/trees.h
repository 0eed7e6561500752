/* This header wraps the C library's balanced binary trees (see tsearch), whose nodes hold pointers
 * to the caller's records. An empty tree is a NULL pointer. To remove a record, call tdelete
 * directly. */
#pragma once

#include "base/alloc.h"

#include <search.h>
#include <stdlib.h>

/* Returns -1, 0 or 1 if `a` is less than, equal to or greater than `b`. */
static inline int arx_compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* Inserts `record` into the tree, unless the tree already holds an equal record. */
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
