/* This module allocates and frees remotely accessible memory, both for the program and for the
 * library's own shared data. It calls the allocator (memory/allocator.h), and adds two steps: it
 * tells the router about new windows, and it completes the caller's operations before memory is
 * freed. Every function is collective over a group, and either succeeds on all members or fails on
 * all. */
#pragma once

#include "memory/region.h"

/* Allocates `bytes` bytes on the caller, and stores the address of each member's memory in `bases`,
 * indexed by rank in the group. If the allocation fails, the function prints the reason and returns
 * false. */
bool arx_memory_allocate(struct arx_group *group, size_t bytes, void **bases);

/* Frees the allocation in which the caller's own memory starts at `base`. A member that asked for 0
 * bytes passes NULL. */
void arx_memory_free(struct arx_group *group, void *base);

/* Allocates `bytes` bytes on the caller for the library's own use, and returns false on failure.
 * When the function returns true, the memory of every member has been filled with zeros. `*result`
 * is NULL if every member asks for 0 bytes. */
bool arx_memory_allocate_internal(struct arx_group *group, size_t bytes,
                                  struct arx_allocation **result);

/* Works like arx_memory_allocate_internal on the world group, but ends the job on failure, with a
 * message that names `purpose`. Every rank gets the largest size that any rank asks for. Use this
 * function for memory that the library needs in order to start. */
struct arx_allocation *arx_memory_allocate_internal_or_fail(size_t bytes, const char *purpose);

/* Completes the caller's operations, and frees `allocation`. A member that asked for 0 bytes may
 * pass NULL. */
void arx_memory_release(struct arx_group *group, struct arx_allocation *allocation);
