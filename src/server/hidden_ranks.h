/* This module runs servers in MPI ranks of their own. They are called hidden ranks, because they
 * are left out of the program's world communicator.
 *
 * A node's ranks are divided into blocks, and the last rank of each block becomes the server of
 * that block. This takes two steps. First the server ranks are *chosen*, which is collective. They
 * are *hidden* only when the program needs its world communicator; until then the program may still
 * use every rank through MPI, or start the library on other ranks. A hidden rank serves until every
 * rank of its block has dismissed it. The ranks normally do so only in MPI_Finalize, so that the
 * program can stop and restart ARMCI. */
#pragma once

#include "channel/client/directory.h"

/* Chooses the ranks of `comm` that will be servers, if the settings of rank 0 ask for hidden ranks.
 * Returns whether any ranks have been chosen. This call is collective over `comm`, unless ranks are
 * already hidden or have already been chosen from `comm`. */
bool arx_hidden_ranks_choose(MPI_Comm comm);

/* Hides the server ranks that were chosen from `comm`, and returns a communicator of the remaining
 * ranks. If none were chosen from `comm`, it returns `comm`. This call is local.
 *
 * A chosen rank runs its server inside this call until it is dismissed, and then gets
 * MPI_COMM_NULL. If the ranks of its block exit without dismissing it, the chosen rank exits too.
 */
MPI_Comm arx_hidden_ranks_hide(MPI_Comm comm);

/* Ends the job if `comm` has a rank that is hidden, or that has no server. */
void arx_hidden_ranks_require_visible(MPI_Comm comm);

bool arx_hidden_ranks_exist(void);

/* Returns the directory of the hidden servers. Returns NULL if no ranks are hidden, or if the
 * caller has dismissed its server. */
struct arx_directory *arx_hidden_ranks_directory(void);

/* Tells the caller's server that the caller has finished with it. The hidden ranks stay out of the
 * program's world. This call is local. */
void arx_hidden_ranks_dismiss(void);
/* Like arx_hidden_ranks_dismiss, but also frees the directory and forgets that any ranks were
 * hidden. This call is local. */
void arx_hidden_ranks_release(void);

/* Makes the process ignore the signals that batch schedulers send to a whole job. A hidden rank
 * always ignores them while it serves. A hidden rank that will exit without returning to the
 * program calls this function, so that it goes on ignoring them until it has exited. */
void arx_hidden_rank_ignore_signals(void);
