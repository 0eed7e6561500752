/* Collective allocations. */
#ifndef ARX_ALLOCATION_H
#define ARX_ALLOCATION_H

#include "memory/arena.h"

struct arx_allocation {
    struct arx_arena *arena;
    size_t offset;
    long serial; /* the same on every member; counts from 1 within the group */
    int stripe_shift;
    bool is_even; /* then sizes[0] is everybody's */
    size_t sizes[];
};

static inline size_t arx_allocation_size(const struct arx_allocation *allocation, size_t member)
{
    return allocation->sizes[allocation->is_even ? 0 : member];
}

/* The address that the caller knows a member's part by; NULL if it asked for nothing. */
static inline char *arx_allocation_base(const struct arx_allocation *allocation, int member)
{
    const uintptr_t base = allocation->arena->window.members[member].base + allocation->offset;

    return arx_allocation_size(allocation, (size_t)member) > 0 ? (char *)base : NULL;
}

/* Collective. If nobody asks for anything, it succeeds with a NULL `*result`. */
bool arx_allocation_create(struct arx_group *group, size_t bytes, struct arx_allocation **result,
                           struct arx_reason *why);

/* Collective. Finds the allocation that the members mean, of which some may know only NULL. When
 * it returns, every member has stopped using that allocation. */
struct arx_allocation *arx_allocation_agree(struct arx_group *group, struct arx_allocation *mine);

/* Collective, after arx_allocation_agree. */
void arx_allocation_destroy(struct arx_allocation *allocation);

#endif
