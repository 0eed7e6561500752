/* --two-cores: nodes that are simulated on one small machine, timed as if each busy process had a
 * core. Rank 0 gets the first core and all others the second. */
#ifndef TWO_CORES_H
#define TWO_CORES_H

#include <stdbool.h>

/* Collective over MPI_COMM_WORLD, before any rank is hidden. False unless all are on one machine
 * with two processors. */
bool two_cores_start(void);

/* The rest do nothing without that. Rank 0 binds all, once they have seen their true affinity. */
void two_cores_bind_all(void);

/* Moves the calling thread to the first core, to the second, or with -1 to any. */
void two_cores_move_to(int core);

/* Rank 0 stops the other processes of its node, whose polling would take a core, or resumes them.
 */
void two_cores_pause_neighbours(bool pauses);

/* Returns the seconds that a cache line takes to go to the second core and back, or 0 without
 * --two-cores. A virtual machine's host may move the cores apart at any time, which makes every
 * message several times slower; this figure tells which runs can be compared. */
double two_cores_latency(void);

#endif
