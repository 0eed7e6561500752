/* Servers hosted by ranks that the program never sees: the last few of each node. */
#ifndef ARX_HIDDEN_RANKS_H
#define ARX_HIDDEN_RANKS_H

#include "server/directory.h"

/* Collective over `comm`. Hides ranks if rank 0's settings ask for that and `comm` spans nodes,
 * unless some are hidden already. Returns the communicator to use as the world. A hidden rank
 * serves until the others release it, and then gets MPI_COMM_NULL. */
MPI_Comm arx_hidden_ranks_start(MPI_Comm comm);

/* NULL unless ranks are hidden. */
struct arx_directory *arx_hidden_ranks_directory(void);

/* The ranks that are left of `comm` if ranks were hidden from it; otherwise `comm`. */
MPI_Comm arx_hidden_ranks_visible(MPI_Comm comm);

/* Local. Lets the caller's server go, if it has one. */
void arx_hidden_ranks_release(void);

#endif
