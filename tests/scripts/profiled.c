/* Programs with one problem each, or none, for profile.sh. Computing is a sleep, and every rank
 * stops at one moment, so that a busy machine changes little. */
#include "job.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { COLUMN = 8000, ROW_BYTES = 4096 };

#define RUN_SECONDS 1.0

static void **bases;
static double deadline;
static long added; /* by this rank, to the first word of any rank */

/* Simulated nodes share this clock. */
static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void compute_until(double moment)
{
    while (now() < moment)
        usleep(2000);
}

/* As Global Arrays makes a blocking get. */
static void get_by_handle(int proc)
{
    armci_hdl_t handle;
    long value = -1;

    ARMCI_INIT_HANDLE(&handle);
    ARMCI_NbGet(bases[proc], &value, sizeof value, proc, &handle);
    ARMCI_Wait(&handle);
    EXPECT_EQ(value, 0);
}

static void healthy(void)
{
    get_by_handle(next);
    ARMCI_Barrier();
    compute_until(deadline);
}

static void unserved(void)
{
    if (me == 0) {
        compute_until(now() + RUN_SECONDS / 10);
        get_by_handle(nproc - 1);
    }
    compute_until(deadline);
}

static void unserved_fence(void)
{
    if (me == 0) {
        compute_until(now() + RUN_SECONDS / 10);
        accumulate_long(1, bases[nproc - 1], nproc - 1);
        ARMCI_AllFence();
        added++;
    }
    compute_until(deadline);
}

static void hot_counter(void)
{
    for (long last = -1; now() < deadline; added++) {
        const long task = fetch_and_add(1, bases[0], 0);

        EXPECT(task > last);
        last = task;
    }
}

static void imbalance(void)
{
    if (me == 1)
        compute_until(deadline);
}

/* Each element of a column misses the cache, so a server has far more to do than its callers. */
static void overload(void)
{
    static int column[COLUMN] = {1};
    int one = 1;

    for (; me < nproc / 2 && now() < deadline; added++) {
        const int proc = nproc / 2 + (int)(added % (nproc / 2));

        ARMCI_AccS(ARMCI_ACC_INT, &one, column, (int[]){sizeof one}, bases[proc],
                   (int[]){ROW_BYTES}, (int[]){sizeof one, COLUMN}, 1, proc);
    }
    ARMCI_AllFence();
    compute_until(deadline);
}

/* As a scheduler would at the time limit. */
static void killed(void)
{
    EXPECT(chdir("/") == 0);
    get_by_handle(next);
    ARMCI_Barrier();
    compute_until(deadline + RUN_SECONDS / 4);
    ARMCI_Barrier();
    ARMCI_Barrier();
    puts("killed");
    fflush(stdout);
    raise(SIGKILL);
}

static const struct {
    const char *name;
    void (*run)(void);
} programs[] = {{"healthy", healthy},
                {"unserved", unserved},
                {"unserved-fence", unserved_fence},
                {"hot-counter", hot_counter},
                {"imbalance", imbalance},
                {"overload", overload},
                {"killed", killed}};

int main(int argc, char **argv)
{
    int chosen = 0;

    EXPECT(argc == 2);
    while (strcmp(programs[chosen].name, argv[1]) != 0)
        EXPECT(++chosen < COUNT_OF(programs));
    job_start();
    const double began = now();
    bases = shared_new(programs[chosen].run == overload ? (long)COLUMN * ROW_BYTES : MIB);
    /* On a busy machine, allocating must still be a small part of the run. */
    deadline = now() + RUN_SECONDS + 5 * (now() - began);
    MPI_Bcast(&deadline, 1, MPI_DOUBLE, 0, job_world);
    programs[chosen].run();
    ARMCI_Barrier();
    long missing = added - LONGS(bases[me])[0];
    MPI_Allreduce(MPI_IN_PLACE, &missing, 1, MPI_LONG, MPI_SUM, job_world);
    EXPECT_EQ(missing, 0);
    shared_free(bases);
    return job_finish();
}
