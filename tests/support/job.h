/* What the tests that run under a launcher share. */
#ifndef JOB_H
#define JOB_H

#include "expect.h"

#include <armcix.h>
#include <string.h>

/* The caller, the number of ranks, and the caller's neighbours in a ring. */
extern int me, nproc, next, previous;

/* ARMCI's world, for the tests' own MPI calls. It lacks any hidden ranks. */
extern MPI_Comm job_world;

/* Starts MPI at `thread_level`, and insists on the ranks and nodes that the launcher promised. */
void job_start_mpi(int thread_level);

/* The same, and ARMCI too. */
void job_start(void);
void job_start_at(int thread_level);

bool job_has_servers(void);

/* Whether the environment asks for server threads. */
bool job_wants_threads(void);

/* Whether some rank has an RDMA device, which pins memory. Collective. */
bool job_has_network_card(void);

/* Ends ARMCI and MPI, and reports success if every rank has come this far. */
int job_finish(void);

/* Does what procs/finalize.c does, for a test that ends MPI where the library cannot guard it. */
void job_pause_before_end(MPI_Comm comm);

/* Found through MPI alone. */
int job_node_count(void);
int job_node_of(int rank);

/* A number of repetitions: fewer where ranks share cores. */
int job_rounds(int usual);

/* Whether the environment has a variable with this value. */
bool job_has_setting(const char *name, const char *value);

/* Reports that a case cannot run, if `cannot`, and returns that. */
bool job_skips(bool cannot, const char *name, const char *reason);

/* The same for a case that measures memory, under a sanitizer. */
bool job_skips_measuring(const char *name);

/* The caller's resident memory in bytes, now and at its peak. */
long job_memory(void);
long job_peak_memory(void);

/* The number on the line of a kernel's file that begins with `label`. */
long number_in(const char *path, const char *label);

/* Zeroed ARMCI memory of the world, ready on every rank; the result holds the bases. */
void **shared_new(long bytes);
void shared_free(void **bases);

/* A new array, in which each rank has checked an accumulate from the one before it. */
void **pass_round_the_ring(long bytes);

#define INTS(base) ((int *)(base))
#define LONGS(base) ((long *)(base))
#define DOUBLES(base) ((double *)(base))

/* Adds `amount` to a remote long by an accumulate, or by a fetch-and-add. */
void accumulate_long(long amount, long *remote, int proc);
long fetch_and_add(int amount, long *remote, int proc);

#endif
