/* What the parts of armci-check share. */
#ifndef CHECK_H
#define CHECK_H

#include <armcix.h>

#include <stdbool.h>

/* Where a rank's partner runs. */
enum placement { WITHIN_NODE, BETWEEN_NODES, PLACEMENTS };

#define NO_PARTNER (-1)

/* The longs that each rank has to itself on its partner. */
#define CELLS 1000

/* == job.c: ARMCI's world, which lacks any ranks that serve it == */

extern int me, nproc;

/* Judges by the launcher's variables alone, so it needs no MPI. */
bool launcher_started_several(void);

/* Each of these is collective. The first two need only MPI. */
void describe_mpi_job(void);
bool launcher_matches_mpi(void);
void job_start(void);
void job_stop(void);

/* The rank that `rank` works on. Within a node that is the next one there, or `rank` itself if
 * alone. */
int partner_of(int rank, enum placement placement);

/* A node is known by its lowest rank. A node rank is a position among that node's ranks. */
int node_of(int rank);
int node_rank_of(int rank);

/* The rank at `position` on `node`, counting round. */
int rank_on(int node, int position);

/* The first gives the cells on `owner` that only `sender` writes. The second gives as many cells on
 * `owner` that all ranks share. */
long *cells_of(int sender, int owner);
long *counter_on(int owner);

/* Collective. Returns true, on all ranks alike, for `most` rounds, or for fewer if they are slow.
 */
bool has_another_round(int round, int most);

/* == Trials. All ranks call each together; it returns whether the caller saw only right data. == */

/* transfers.c */
bool contiguous_works(enum placement placement);
bool strided_works(enum placement placement);
bool vector_works(enum placement placement);
bool repeated_segments_work(enum placement placement);

/* races.c */
bool small_puts_arrive(enum placement placement);
bool fetch_and_add_is_atomic(enum placement placement);
bool accumulates_are_atomic(enum placement placement);
bool mutexes_work(enum placement placement);
bool groups_get_own_memory(enum placement placement);

/* == report.c == */

/* Collective over MPI_COMM_WORLD. */
void describe_system(void);

/* For rank 0. */
void describe_pages(void);

/* Collective. Rank 0 times a few operations, and the others return at once. */
void describe_times(enum placement placement);

/* == progress.c == */

/* Collective. Whether a partner of rank 0 is served while it stays out of MPI. */
bool busy_target_is_served(enum placement placement, double patience);

#endif
