/* The heap behind ARMCI_Memget. It is one allocation of the world, made at start-up, and each rank
 * cuts segments from its own slice without communicating. Any thread may do so. */
#pragma once

#include "armci.h"

/* Allocates the heap. This call is collective. */
void arx_heap_start(void);
/* This call is local. It leaves the heap's allocation for arx_arenas_stop to free. */
void arx_heap_stop(void);

void arx_heap_alloc(size_t bytes, armci_meminfo_t *info);
void arx_heap_free(const armci_meminfo_t *info);

/* Checks that `info` describes a segment, and returns its address, which is the same on all ranks.
 */
void *arx_heap_translate(const armci_meminfo_t *info);
