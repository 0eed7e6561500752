/* Makes and frees allocations.
 *
 * In Malloc, each member first cuts its own slice from the group's pools and commits its pages. One
 * all-gather then tells every member where all the slices lie. Only if a slice is large, or found
 * no room, does the group go on to make a window. Free takes one all-reduce. A Malloc succeeds on
 * all members or fails on all, with the same reason. */
#pragma once

#include "memory/allocation.h"

/* This call is collective. If nobody asks for anything, it succeeds with a NULL `*result`. */
bool arx_allocation_create(struct arx_group *group, size_t bytes, struct arx_allocation **result,
                           struct arx_reason *why);

/* This call is collective, and every member must have completed its operations on the allocation. A
 * member that asked for nothing may pass NULL. If all do, nothing is freed. */
void arx_allocation_destroy(struct arx_group *group, struct arx_allocation *mine);

/* Gives up what the allocator holds for a group that has no allocations and is about to be
 * destroyed. This call is local. */
void arx_group_memory_forget(struct arx_group *group);

/* Frees all allocations and arenas, which undoes arx_arenas_start. This call is collective over the
 * world. */
void arx_arenas_stop(void);
