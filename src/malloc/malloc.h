/* Allocating and freeing, with the completion that goes with them. All are collective. */
#pragma once

#include "memory/region.h"

/* Fills `bases` by group rank. When memory is short it says so, and returns false everywhere. */
bool arx_memory_allocate(struct arx_group *group, size_t bytes, void **bases);

/* Takes the caller's own base, or NULL. */
void arx_memory_free(struct arx_group *group, void *base);

/* Zeroed memory for the library itself; it is ready on all members on return. `*result` is NULL
 * if nobody asks for anything. */
bool arx_memory_reserve(struct arx_group *group, size_t bytes, struct arx_allocation **result);

/* The same in the world, for something that the library cannot start without. */
struct arx_allocation *arx_memory_require(size_t bytes, const char *purpose);

void arx_memory_release(struct arx_group *group, struct arx_allocation *allocation);
