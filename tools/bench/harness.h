/* Options, timing and output, shared by armci-bench and the Global Arrays benchmark. */
#ifndef HARNESS_H
#define HARNESS_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define KIB 1024L
#define MIB (1024 * KIB)

struct bench {
    /* The ranks that the ARMCI gives to the program; it may keep some as servers. */
    MPI_Comm comm;
    int me, nproc;
    int target; /* rank 0 is the origin */
    bool target_is_near;
    bool target_sleeps; /* while rank 0 works; otherwise it waits in ARMCI_Barrier */
    int neighbour;      /* another rank of rank 0's node, or -1 */
    bool quick;
    bool sweeps; /* the rows are drawn from sweep_seed */
    int sweep_seed;
};

extern struct bench bench;

/* Does something `repeats` times. */
typedef void action(long repeats);

struct row {
    char name[104];
    long bytes;
    bool is_collective; /* every rank runs it; otherwise only rank 0 */
    action *run;
    const char *limit_name; /* what the same work costs without ARMCI, if that makes sense */
    action *limit;
};

/* Reads the options and starts MPI. */
void bench_start_mpi(int *argc, char ***argv, const char *usage_name);

/* `ranks` holds MPI_COMM_WORLD's rank of each of the program's. */
void bench_begin(const int *ranks, int count);

/* After the library under test has ended. Returns the exit status. */
int bench_end(void);

bool bench_wants(const char *name);

/* Collective. Times a row and its limit in turns, and reports the medians. */
void bench_measure(const struct row *row);

/* Does the same, but only the ranks that run the row call it. */
void bench_time_and_report(const struct row *row);
void bench_report(const struct row *row, double seconds, double limit_seconds);

/* Sorts `times`. */
double bench_median(double *times, int count);

/* Collective. Ranks wait here while rank 0 works; only the target keeps a core busy. */
void bench_join(void);

/* Ends the job unless the data is right. */
void bench_require(bool is_right, const char *name);

void *bench_allocate(long count, size_t size);

/* These pass time without any call of MPI or ARMCI. */
void bench_compute(double seconds);
void bench_sleep(double seconds);

#endif
