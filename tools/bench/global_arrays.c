/* The Global Arrays benchmark. armci-bench-compare builds it with harness.c against each ARMCI. */
#include "harness.h"

#include <ga.h>
#include <macdecls.h>
#include <stdlib.h>

#define TILE 24
#define TILES_ACROSS 20
#define TASKS (TILES_ACROSS * TILES_ACROSS)
#define SIDE (TILE * TILES_ACROSS)
#define POINTS 10000

static int source, result, counter;
static double task_seconds;
static long passes;

static int create_matrix(void)
{
    return NGA_Create(C_DBL, 2, (int[]){SIDE, SIDE}, "matrix", NULL);
}

/* NWChem's hot loop: draw a task, get a tile, compute, accumulate. */
static void run_loop(long repeats)
{
    double tile[TILE * TILE];
    double one = 1;
    int zero = 0;
    int leading = TILE;

    GA_Zero(counter);
    for (long task; (task = NGA_Read_inc(counter, &zero, 1)) < repeats * (long)TASKS;) {
        /* Consecutive tasks lie far apart, as they do in a real matrix. */
        const int spot = (int)(task * 157 % (long)TASKS);
        int low[] = {spot / TILES_ACROSS * TILE, spot % TILES_ACROSS * TILE};
        int high[] = {low[0] + TILE - 1, low[1] + TILE - 1};

        NGA_Get(source, low, high, tile, &leading);
        if (task_seconds > 0)
            bench_compute(task_seconds);
        NGA_Acc(result, low, high, tile, &leading, &one);
    }
    GA_Sync();
    passes += repeats;
}

static void run_transpose(long repeats)
{
    for (; repeats > 0; repeats--)
        GA_Transpose(source, result);
    passes = 1;
}

static int points[POINTS][2];
static int *subscripts[POINTS];

static void run_scatter_and_gather(long repeats)
{
    static double values[POINTS];
    static double seen[POINTS];

    for (int i = 0; i < POINTS; i++)
        values[i] = i;
    for (; repeats > 0; repeats--) {
        NGA_Scatter(result, values, subscripts, POINTS);
        GA_Sync();
        NGA_Gather(result, seen, subscripts, POINTS);
        GA_Sync();
    }
    for (int i = 0; i < POINTS; i++)
        bench_require(seen[i] == i, "GA scatter and gather");
}

static void run_create(long repeats)
{
    for (; repeats > 0; repeats--) {
        const int array = create_matrix();

        GA_Zero(array);
        GA_Destroy(array);
    }
}

/* The source is all ones, so each pass adds one to every element of the result. */
static void measure_passes(const struct row *row)
{
    GA_Zero(result);
    passes = 0;
    bench_measure(row);
    double minus_passes = -(double)passes;
    GA_Add_constant(result, &minus_passes);
    bench_require(GA_Ddot(result, result) == 0, row->name);
}

int main(int argc, char **argv)
{
    double one = 1;

    bench_start_mpi(&argc, &argv, "ga-bench");
    GA_Initialize();
    MA_init(C_DBL, 4000000, 4000000);
    int *ranks = bench_allocate(GA_Nnodes(), sizeof *ranks);
    MPI_Comm_rank(MPI_COMM_WORLD, &ranks[GA_Nodeid()]);
    GA_Igop(ranks, GA_Nnodes(), "+");
    bench_begin(ranks, GA_Nnodes());
    free(ranks);

    source = create_matrix();
    result = create_matrix();
    counter = NGA_Create(C_LONG, 1, (int[]){1}, "counter", NULL);
    GA_Fill(source, &one);
    for (int i = 0; i < POINTS; i++) {
        const long cell = ((long)bench.me * POINTS + i) * 7919 % (long)(SIDE * SIDE);

        points[i][0] = (int)(cell / (long)SIDE);
        points[i][1] = (int)(cell % (long)SIDE);
        subscripts[i] = points[i];
    }

    measure_passes(&(struct row){"GA loop of 400 empty tasks", 0, true, run_loop, NULL, NULL});
    task_seconds = 20e-6;
    measure_passes(&(struct row){"GA loop of 400 tasks of 20 us", 0, true, run_loop, NULL, NULL});
    measure_passes(&(struct row){"GA transpose", 0, true, run_transpose, NULL, NULL});
    if (bench.nproc * POINTS <= SIDE * SIDE)
        bench_measure(
            &(struct row){"GA scatter and gather", 0, true, run_scatter_and_gather, NULL, NULL});
    bench_measure(&(struct row){"GA create zero and destroy", 0, true, run_create, NULL, NULL});
    GA_Terminate();
    return bench_end();
}
