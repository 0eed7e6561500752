/* This module carries out the program's compare-and-swaps of a long. They are normally a single
 * atomic operation. In a window where MPI's own compare-and-swap would crash, the word is read and
 * written while the caller holds a mutex of the word's owner. That is enough, because a
 * compare-and-swap has to be atomic only against other compare-and-swaps. */
#pragma once

/* Creates the mutexes, if this job may need them. This call is collective over the world.
 * arx_mutex_sets_stop frees them. */
void arx_compare_swap_start(void);

/* Stores `desired` in the word at `remote` on rank `proc` if that word equals `expected`. Returns
 * the word's old value. */
long arx_compare_swap_long(int proc, long *remote, long expected, long desired);
