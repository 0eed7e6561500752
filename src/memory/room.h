/* How much memory the system says can still be had, and claiming it. */
#ifndef ARX_ROOM_H
#define ARX_ROOM_H

#include "base/compiler.h"

size_t arx_page_size(void);

/* The least that the machine and the caller's control groups allow; SIZE_MAX if they do not say. */
size_t arx_room_in_memory(void);

/* Whether MPI may put `bytes` in /dev/shm and still find room there for itself. */
bool arx_room_in_dev_shm(size_t bytes);

/* Whether the caller may map `bytes` more (ulimit -v). */
bool arx_room_to_map(size_t bytes);

/* Backs whole pages with memory, from the caller's NUMA node. Returns false where touching them
 * would have raised SIGBUS. */
bool arx_room_claim(char *pages, size_t bytes);

#endif
