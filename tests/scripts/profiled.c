/* Programs with one problem each, or none, for profile.sh. Computing is a sleep, whose length
 * follows from how long the rest has taken, so that the shares are the same on any machine. */
#include "job.h"
#include "turns.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

enum { COLUMN = 8000, ROW_BYTES = 4096 };

/* The profile gives no advice on a run of less than 0.25 s. */
#define RUN_SECONDS 0.3
/* The profile is first saved after a second. */
#define SECONDS_UNTIL_KILL 1.2

static void **bases;
static double began;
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

static double end_of_long_computation(void)
{
    return now() + RUN_SECONDS + 20 * (now() - began);
}

static void healthy(void)
{
    get_by_handle(next);
    ARMCI_Barrier();
    double deadline = end_of_long_computation();
    MPI_Allreduce(MPI_IN_PLACE, &deadline, 1, MPI_DOUBLE, MPI_MAX, job_world);
    compute_until(deadline);
}

/* The target stays away from MPI from before the operation: until it is done if `is_served`, or
 * else for most of the run. */
static void work_on_absent_target(bool is_served, bool accumulates)
{
    turns_start();
    if (me == 0) {
        await_turn(1);
        give_turn(2);
        if (accumulates) {
            accumulate_long(1, bases[nproc - 1], nproc - 1);
            ARMCI_AllFence();
            added++;
        } else {
            get_by_handle(nproc - 1);
        }
        give_turn(3);
    } else {
        give_turn(1);
        await_turn(is_served ? 3 : 2);
        compute_until(is_served ? 0 : end_of_long_computation());
    }
    turns_finish();
}

static void served(void)
{
    work_on_absent_target(true, false);
    healthy();
}

static void unserved(void)
{
    work_on_absent_target(false, false);
}

static void unserved_fence(void)
{
    work_on_absent_target(false, true);
}

static void hot_counter(void)
{
    for (long last = -1; added < 500; added++) {
        const long task = fetch_and_add(1, bases[0], 0);

        EXPECT(task > last);
        last = task;
    }
}

static void long_wait(void)
{
    MPI_Barrier(job_world);
    if (me == 1)
        compute_until(now() + 6);
    for (const double end = now() + 5; me == 0 && now() < end;)
        get_by_handle(1);
}

static void imbalance(void)
{
    if (me == 1)
        compute_until(end_of_long_computation());
}

/* Only the second node's server gets work. */
static void overload(void)
{
    static int column[COLUMN] = {1};
    int one = 1;

    for (; me < nproc / 2 && added < 20; added++) {
        const int proc = nproc / 2 + (int)(added % (nproc / 2));

        ARMCI_AccS(ARMCI_ACC_INT, &one, column, (int[]){sizeof one}, bases[proc],
                   (int[]){ROW_BYTES}, (int[]){sizeof one, COLUMN}, 1, proc);
    }
}

/* As a scheduler would at the time limit. */
static void killed(void)
{
    EXPECT(chdir("/") == 0);
    get_by_handle(next);
    ARMCI_Barrier();
    compute_until(began + SECONDS_UNTIL_KILL);
    ARMCI_Barrier();
    ARMCI_Barrier();
    puts("killed");
    fflush(stdout);
    raise(SIGKILL);
}

static const struct {
    const char *name;
    void (*run)(void);
} programs[] = {{"healthy", healthy},         {"served", served},
                {"unserved", unserved},       {"unserved-fence", unserved_fence},
                {"hot-counter", hot_counter}, {"imbalance", imbalance},
                {"overload", overload},       {"killed", killed},
                {"long-wait", long_wait}};

int main(int argc, char **argv)
{
    int chosen = 0;

    EXPECT(argc == 2);
    while (strcmp(programs[chosen].name, argv[1]) != 0)
        EXPECT(++chosen < COUNT_OF(programs));
    job_start();
    began = now();
    bases = shared_new(programs[chosen].run == overload ? (long)COLUMN * ROW_BYTES : MIB);
    programs[chosen].run();
    ARMCI_Barrier();
    long missing = added - LONGS(bases[me])[0];
    MPI_Allreduce(MPI_IN_PLACE, &missing, 1, MPI_LONG, MPI_SUM, job_world);
    EXPECT_EQ(missing, 0);
    shared_free(bases);
    return job_finish();
}
