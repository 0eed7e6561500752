/* Servers that run in MPI ranks of their own, which the program never sees.
 *
 * A node's ranks are divided into blocks, and the last rank of each block serves the others. That
 * happens in two steps. The ranks are first *chosen*, which is collective. They are *hidden* only
 * when the program needs its world; until then it may still use every rank through MPI, or start
 * the library on other ranks. A hidden rank serves until every rank of its block has released it,
 * which is normally in MPI_Finalize, so that the program can stop and start ARMCI in between. */
#pragma once

#include "channel/client/directory.h"

/* Chooses ranks of `comm` if rank 0's settings ask for that, and returns whether there are any. It
 * is collective over `comm`, unless ranks are already hidden or were already chosen from it. */
bool arx_hidden_ranks_choose(MPI_Comm comm);

/* Local. If ranks were chosen from `comm`, returns a communicator of the others; otherwise returns
 * `comm`. A chosen rank serves here until it is released, and then gets MPI_COMM_NULL. If the ranks
 * of its block end without releasing it, it ends too. */
MPI_Comm arx_hidden_ranks_hide(MPI_Comm comm);

/* Ends the job if `comm` has a rank that is hidden, or that has no server. */
void arx_hidden_ranks_require_visible(MPI_Comm comm);

bool arx_hidden_ranks_exist(void);

/* Returns NULL unless ranks are hidden and the caller still has its server. */
struct arx_directory *arx_hidden_ranks_directory(void);

/* Tells the caller's server that the caller has finished with it. The hidden ranks stay out of the
 * program's world. This call is local. */
void arx_hidden_ranks_dismiss(void);
/* Like arx_hidden_ranks_dismiss, but also frees the directory and forgets that any ranks were
 * hidden. This call is local. */
void arx_hidden_ranks_release(void);

/* A hidden rank ignores the scheduler's signals while it serves. One that will not return to the
 * program calls this to go on ignoring them until it has ended. */
void arx_hidden_rank_ignore_signals(void);
