/* This module makes and frees allocations. A Malloc either succeeds on all members of the group or
 * fails on all, with the same reason.
 *
 * In Malloc, each member first places its own block of memory (its slice) in one of the group's
 * existing windows (its pools), and puts memory behind the slice's pages. One all-gather then tells
 * every member where all the slices lie. The group makes a new window only if some slice is large
 * or found no room. Free takes one all-reduce. */
#pragma once

#include "memory/allocation.h"

/* Makes an allocation in which the caller owns `bytes`. If every member asks for 0 bytes, the call
 * succeeds and sets `*result` to NULL. This call is collective over the group. */
bool arx_allocation_create(struct arx_group *group, size_t bytes, struct arx_allocation **result,
                           struct arx_reason *why);

/* Frees the allocation `mine`. This call is collective over the group, and every member must have
 * completed its operations on the allocation. A member that allocated 0 bytes may pass NULL. If all
 * members pass NULL, nothing is freed. */
void arx_allocation_destroy(struct arx_group *group, struct arx_allocation *mine);

/* Frees the pools and tables that the allocator holds for a group that has no allocations and is
 * about to be destroyed. This call is local. */
void arx_group_memory_destroy(struct arx_group *group);

/* Frees all allocations and all arenas, and so undoes arx_arenas_start. This call is collective
 * over the world. */
void arx_arenas_stop(void);
