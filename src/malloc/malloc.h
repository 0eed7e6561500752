/* Malloc and Free for the program, and for the library's own shared data. On top of the allocator,
 * this layer completes the caller's operations before memory goes, and tells the router about new
 * windows. Every function is collective, and succeeds on all members or fails on all. */
#pragma once

#include "memory/region.h"

/* Fills in `bases` by group rank. If memory is short, it prints why and returns false. */
bool arx_memory_allocate(struct arx_group *group, size_t bytes, void **bases);

/* Frees the allocation in which the caller's own memory starts at `base`. A member that asked for 0
 * bytes passes NULL. */
void arx_memory_free(struct arx_group *group, void *base);

/* Allocates memory for the library itself. On return, every member has zeroed its slice, which is
 * its own share of the allocation. `*result` is NULL if every member asks for 0 bytes. */
bool arx_memory_reserve(struct arx_group *group, size_t bytes, struct arx_allocation **result);

/* Like arx_memory_reserve on the world group, for memory that the library cannot start without. A
 * failure ends the job. */
struct arx_allocation *arx_memory_require(size_t bytes, const char *purpose);

/* Frees an allocation. A member that asked for 0 bytes of it may pass NULL. */
void arx_memory_release(struct arx_group *group, struct arx_allocation *allocation);
