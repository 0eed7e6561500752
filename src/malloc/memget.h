/* This module manages the heap from which ARMCI_Memget allocates. The heap is a single allocation
 * of the world group, which is made at start-up. Each rank allocates segments from its own part of
 * the heap, without communicating. Any thread may allocate and free segments. */
#pragma once

#include "armci.h"

/* Allocates the heap. This call is collective. */
void arx_memget_start(void);
/* Discards the records of the caller's segments. This call is not collective. The heap's memory is
 * freed later, by arx_arenas_stop. */
void arx_memget_stop(void);

void arx_memget_alloc(size_t bytes, armci_meminfo_t *info);
void arx_memget_free(const armci_meminfo_t *info);

/* Checks that the address in `info` lies in its owner's heap, and returns that address. Every rank
 * uses the same address for the segment. */
void *arx_memget_checked_address(const armci_meminfo_t *info);
