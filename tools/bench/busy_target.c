/* A target that computes: how long others wait for it, and what serving them costs it. */
#include "rows.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

/* A fixed piece of arithmetic would mostly show the drift of the processor's speed. So this watches
 * the clock, and counts only the time between readings that nothing came between. */
double time_computing(void)
{
    double best = INFINITY;

    for (int sample = 0; sample < (bench.quick ? 1 : 5); sample++) {
        const double began = MPI_Wtime();
        double last = began;

        for (double computed = 0; computed < 0.05;) {
            const double now = MPI_Wtime();

            computed += now - last < 1e-6 ? now - last : 1e-7;
            last = now;
        }
        best = last - began < best ? last - began : best;
    }
    return best;
}

static double time_against_busy_target(int bytes, double *buffer, const char *name)
{
    double *remote = space[bench.target];
    double seconds = 0;
    double one = 1;
    long old = 0;

    ((double *)space[bench.me])[1] = 2;
    ((long *)space[bench.me])[bytes / 8] = 7;
    ARMCI_Barrier();
    if (bench.me == 0) {
        /* By then the target has left the barrier. */
        bench_compute(0.005);
        const double began = MPI_Wtime();
        ARMCI_Get(remote, buffer, bytes, bench.target);
        ARMCI_AccS(ARMCI_ACC_DBL, &one, buffer, &bytes, remote, &bytes, &bytes, 0, bench.target);
        ARMCI_Fence(bench.target);
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &old, remote + bytes / 8, 1, bench.target);
        seconds = MPI_Wtime() - began;
        bench_require(buffer[1] == 2 && old == 7, name);
    } else if (bench.me == bench.target) {
        bench_compute(0.2);
    }
    bench_join();
    ARMCI_Barrier();
    bench_require(bench.me != bench.target || remote[1] == 4, name);
    ARMCI_Barrier();
    return seconds;
}

static void measure_busy_target(const struct row *row)
{
    const int samples = bench.quick ? 1 : 3;
    double times[3];

    if (!bench_wants(row->name))
        return;
    double *buffer = bench_allocate(row->bytes, 1);
    for (int i = 0; i < samples; i++)
        times[i] = time_against_busy_target((int)row->bytes, buffer, row->name);
    bench_report(row, bench_median(times, samples), 0);
    free(buffer);
}

static double read_clock(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double time_of_other_threads(void)
{
    const double own = read_clock(CLOCK_THREAD_CPUTIME_ID);

    return read_clock(CLOCK_PROCESS_CPUTIME_ID) - own;
}

/* The processor time of the ranks' other threads, over the ranks' own time by `clock`. */
static void measure_idle_threads(const struct row *row, void (*pass_time)(double), clockid_t clock)
{
    const double period = bench.quick ? 0.02 : 0.3;

    if (!bench_wants(row->name))
        return;
    ARMCI_Barrier();
    /* A server stays awake for a while after its last request. */
    pass_time(period / 4);
    double times[] = {-time_of_other_threads(), -read_clock(clock)};
    pass_time(period);
    times[0] += time_of_other_threads();
    times[1] += read_clock(clock);
    armci_msg_dgop(times, 2, "+");
    /* With no other thread, what is left is the clocks' jitter, which can be negative. */
    bench_report(row, times[0] > 1e-9 ? times[0] : 1e-9, times[1]);
}

void run_busy_target_rows(double undisturbed)
{
    /* Each is a get, an accumulate, a fence and a fetch-and-add, while the target computes 200 ms.
     */
    measure_busy_target(&(struct row){.name = "busy target 4 KiB", .bytes = 4 * KIB});
    measure_busy_target(&(struct row){.name = "busy target 1 MiB", .bytes = MIB});
    measure_idle_threads(
        &(struct row){.name = "idle server beside sleeping ranks", .limit_name = "ranks' time"},
        bench_sleep, CLOCK_MONOTONIC);
    measure_idle_threads(
        &(struct row){.name = "idle server beside computing ranks", .limit_name = "ranks' time"},
        bench_compute, CLOCK_THREAD_CPUTIME_ID);
    if (undisturbed > 0)
        bench_report(&(struct row){.name = "computing on every rank", .limit_name = "before Init"},
                     time_computing(), undisturbed);
}
