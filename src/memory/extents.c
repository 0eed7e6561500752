/* The extents form a treap: a binary search tree ordered by `start` that is also a heap ordered by
 * priority. An extent's priority is a hash of its start, which keeps the tree balanced. Each extent
 * records the free gap that follows it, and the longest extent that fits into any gap of its
 * subtree. A single descent from the root therefore finds the first gap that is large enough. */
#include "memory/extents.h"

#include <assert.h>

enum { LEFT, RIGHT };

static uint64_t priority_of(const struct arx_extent *extent)
{
    return arx_hash_step(arx_hash_step(arx_hash_step(0, extent->start), 0), 0);
}

static size_t end_of(const struct arx_extent *extent)
{
    return extent->start + extent->length;
}

static size_t first_boundary_in_gap(const struct arx_extents *set, const struct arx_extent *extent)
{
    return arx_min(arx_round_up(end_of(extent), set->boundary), extent->gap_end);
}

/* Returns the length of the longest new extent that fits in the free gap after `extent`. The new
 * extent must either end by the gap's first multiple of `set->boundary`, or start at that
 * multiple. */
static size_t largest_fit_after(const struct arx_extents *set, const struct arx_extent *extent)
{
    const size_t boundary = first_boundary_in_gap(set, extent);

    return arx_max(boundary - end_of(extent), extent->gap_end - boundary);
}

static size_t largest_fit_in(const struct arx_extent *subtree)
{
    return subtree != NULL ? subtree->largest_fit : 0;
}

static void update_largest_fit(const struct arx_extents *set, struct arx_extent *extent)
{
    extent->largest_fit =
        arx_max(largest_fit_after(set, extent), arx_max(largest_fit_in(extent->children[LEFT]),
                                                        largest_fit_in(extent->children[RIGHT])));
}

/* Recomputes `largest_fit` for an extent and its ancestors. The loop stops at the first extent
 * whose value does not change, which avoids cache misses on the extents nearer the root. */
static void update_largest_fit_upwards(const struct arx_extents *set, struct arx_extent *extent)
{
    for (; extent != NULL; extent = extent->parent) {
        const size_t before = extent->largest_fit;

        update_largest_fit(set, extent);
        if (extent->largest_fit == before)
            return;
    }
}

static int side_in_parent(const struct arx_extent *extent)
{
    return extent->parent->children[RIGHT] == extent;
}

static void replace_in_parent(struct arx_extents *set, const struct arx_extent *old,
                              struct arx_extent *new)
{
    *(old->parent != NULL ? &old->parent->children[side_in_parent(old)] : &set->root) = new;
    if (new != NULL)
        new->parent = old->parent;
}

static void rotate_up(struct arx_extents *set, struct arx_extent *extent)
{
    struct arx_extent *parent = extent->parent;
    const int side = side_in_parent(extent);
    struct arx_extent *inner = extent->children[!side];

    replace_in_parent(set, parent, extent);
    parent->children[side] = inner;
    if (inner != NULL)
        inner->parent = parent;
    extent->children[!side] = parent;
    parent->parent = extent;
    update_largest_fit(set, parent);
    update_largest_fit(set, extent);
}

static struct arx_extent *outermost_descendant(struct arx_extent *extent, int side)
{
    while (extent->children[side] != NULL)
        extent = extent->children[side];
    return extent;
}

static struct arx_extent *neighbour_of(const struct arx_extent *extent, int side)
{
    if (extent->children[side] != NULL)
        return outermost_descendant(extent->children[side], !side);
    while (extent->parent != NULL && side_in_parent(extent) == side)
        extent = extent->parent;
    return extent->parent;
}

void arx_extents_init(struct arx_extents *set, size_t capacity, size_t boundary)
{
    *set = (struct arx_extents){
        .head = {.gap_end = capacity}, .root = &set->head, .boundary = boundary};
    update_largest_fit(set, &set->head);
}

static struct arx_extent *first_extent_with_gap_for(const struct arx_extents *set, size_t length)
{
    struct arx_extent *extent = set->root;

    for (;;) {
        assert(extent != NULL);
        if (largest_fit_in(extent->children[LEFT]) >= length)
            extent = extent->children[LEFT];
        else if (largest_fit_after(set, extent) >= length)
            return extent;
        else
            extent = extent->children[RIGHT];
    }
}

void arx_extents_insert(struct arx_extents *set, struct arx_extent *extent, size_t length)
{
    struct arx_extent *previous = first_extent_with_gap_for(set, length);
    const size_t boundary = first_boundary_in_gap(set, previous);
    const size_t start = end_of(previous) + length <= boundary ? end_of(previous) : boundary;
    const int side = previous->children[RIGHT] == NULL ? RIGHT : LEFT;
    struct arx_extent *parent =
        side == RIGHT ? previous : outermost_descendant(previous->children[RIGHT], LEFT);

    *extent = (struct arx_extent){
        .start = start, .length = length, .gap_end = previous->gap_end, .parent = parent};
    parent->children[side] = extent;
    update_largest_fit_upwards(set, extent);
    previous->gap_end = start;
    update_largest_fit_upwards(set, previous);
    while (extent->parent != NULL && priority_of(extent) > priority_of(extent->parent))
        rotate_up(set, extent);
    set->used += length;
}

void arx_extents_remove(struct arx_extents *set, struct arx_extent *extent)
{
    struct arx_extent *previous = neighbour_of(extent, LEFT);
    struct arx_extent **children = extent->children;

    assert(previous != NULL);
    previous->gap_end = extent->gap_end;
    update_largest_fit_upwards(set, previous);
    while (children[LEFT] != NULL && children[RIGHT] != NULL)
        rotate_up(set, children[priority_of(children[RIGHT]) > priority_of(children[LEFT])]);
    replace_in_parent(set, extent, children[children[LEFT] == NULL]);
    update_largest_fit_upwards(set, extent->parent);
    set->used -= extent->length;
}

struct arx_extent *arx_extents_find(const struct arx_extents *set, size_t point)
{
    struct arx_extent *extent = set->root;

    while (extent != NULL && point - extent->start >= extent->length)
        extent = extent->children[point >= extent->start];
    return extent;
}

struct arx_extent *arx_extents_next(const struct arx_extent *extent)
{
    return neighbour_of(extent, RIGHT);
}
