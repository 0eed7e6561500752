/* The heap behind ARMCI_Memget: one allocation of the world, which each rank divides by itself. */
#pragma once

#include "armci.h"

void arx_heap_start(void);
void arx_heap_stop(void);

void arx_heap_alloc(size_t bytes, armci_meminfo_t *info);
void arx_heap_free(const armci_meminfo_t *info);

/* The caller's address for the byte that is `info->addr` on its owner. */
void *arx_heap_translate(const armci_meminfo_t *info);
