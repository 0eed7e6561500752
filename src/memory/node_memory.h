/* Memory that the ranks of one node all map. */
#ifndef ARX_NODE_MEMORY_H
#define ARX_NODE_MEMORY_H

#include "procs/mpi_calls.h"

/* One of MPI's shared windows, or else a mapping of our own. */
struct arx_node_memory {
    MPI_Win window;
    char *mapping;
    size_t length;
};

#define ARX_NO_NODE_MEMORY ((struct arx_node_memory){.window = MPI_WIN_NULL})

/* Collective over `node`, whose ranks all get the same result. Rank i contributes sizes[i] bytes,
 * a multiple of the page size, and the caller finds them at starts[i], aligned to a page. */
bool arx_node_memory_open(struct arx_node_memory *memory, MPI_Comm node, const size_t *sizes,
                          char **starts, bool dev_shm_has_room);

void arx_node_memory_close(struct arx_node_memory *memory);

/* MPI promises no alignment, so its memory is asked for with a page to spare. */
char *arx_align_to_page(void *base);

/* An MPI_Info that holds one hint, for the caller to free. */
MPI_Info arx_hint(const char *key, const char *value);

#endif
