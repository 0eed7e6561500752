/* What a fast network exposes: plain MPI's round trip, short bursts, and what callers, owners and a
 * server's host cost one another. */
#include "rows.h"
#include "two_cores.h"

#include <stdlib.h>

#define BURST 100
#define SAMPLES 15

static struct round_trip {
    struct row row;
    double seconds;
} round_trips[] = {{{"plain MPI round trip 8 B", 8, .run = NULL}, 0},
                   {{"plain MPI round trip 4 KiB", 4 * KIB, .run = NULL}, 0},
                   {{"plain MPI round trip 24x24", 8L * TILE_SIDE *TILE_SIDE, .run = NULL}, 0},
                   {{"plain MPI round trip 256x256", 512 * KIB, .run = NULL}, 0}};

static const struct row own_message = {"target's own MPI message", .limit_name = "before Init"};
static double undisturbed_message;

static char buffer[512 * KIB];

/* A 4-byte request and its reply, between the first process and the last. */
static double time_round_trip(int bytes, int rank, int last)
{
    const int repeats = bench.quick ? 2 : 1000000 / (bytes + 2000) + 20;
    double times[SAMPLES];

    for (int sample = 0; sample < SAMPLES; sample++) {
        const double began = MPI_Wtime();

        for (int i = 0; i < repeats && rank == 0; i++) {
            MPI_Send(buffer, 4, MPI_BYTE, last, 0, MPI_COMM_WORLD);
            MPI_Recv(buffer, bytes, MPI_BYTE, last, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        for (int i = 0; i < repeats && rank == last; i++) {
            MPI_Recv(&(int){0}, 4, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Send(buffer, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        }
        times[sample] = (MPI_Wtime() - began) / repeats;
    }
    return bench_median(times, SAMPLES);
}

static double time_own_message(void)
{
    const int repeats = bench.quick ? 10 : 5000;
    double times[SAMPLES];

    for (int sample = 0; sample < SAMPLES; sample++) {
        const double began = MPI_Wtime();

        for (int i = 0; i < repeats; i++)
            MPI_Sendrecv(buffer, 8, MPI_BYTE, 0, 0, buffer + 64, 8, MPI_BYTE, 0, 0, MPI_COMM_SELF,
                         MPI_STATUS_IGNORE);
        times[sample] = (MPI_Wtime() - began) / repeats;
    }
    return bench_median(times, SAMPLES);
}

static void sleep_until_all_have_come(MPI_Comm comm)
{
    MPI_Request request;
    int done = false;

    MPI_Ibarrier(comm, &request);
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done)
        bench_sleep(0.002);
}

void time_plain_mpi(void)
{
    int rank;
    int size;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    two_cores_move_to(rank > 0);
    for (int i = 0; i < COUNT_OF(round_trips) && size > 1; i++)
        if (bench_wants(round_trips[i].row.name))
            round_trips[i].seconds = time_round_trip((int)round_trips[i].row.bytes, rank, size - 1);
    sleep_until_all_have_come(MPI_COMM_WORLD);
    if (rank == 0 && bench_wants(own_message.name))
        undisturbed_message = time_own_message();
    sleep_until_all_have_come(MPI_COMM_WORLD);
    two_cores_move_to(-1);
}

static void measure_own_message(void)
{
    double seconds = 0;

    if (!bench_wants(own_message.name))
        return;
    if (bench.me == bench.target) {
        two_cores_move_to(0);
        seconds = time_own_message();
        two_cores_move_to(bench.me > 0);
    }
    sleep_until_all_have_come(bench.comm);
    armci_msg_dgop(&seconds, 1, "+");
    bench_report(&own_message, seconds, undisturbed_message);
}

static double added; /* to the first word of the target */
static double ones[8 * KIB];

static void add(int bytes, long offset, armci_hdl_t *handle)
{
    double *there = (double *)space[bench.target] + offset;

    added += offset == 0;
    if (handle != NULL)
        ARMCI_NbAccS(ARMCI_ACC_DBL, ones, ones, &bytes, there, &bytes, &bytes, 0, bench.target,
                     handle);
    else
        ARMCI_AccS(ARMCI_ACC_DBL, ones, ones, &bytes, there, &bytes, &bytes, 0, bench.target);
}

static void run_bursts(long repeats)
{
    for (; repeats > 0; repeats--) {
        for (long i = 0; i < BURST; i++)
            add(8, 3 * i, NULL);
        ARMCI_Fence(bench.target);
    }
}

static void run_nonblocking_bursts(long repeats)
{
    static armci_hdl_t handles[BURST];

    for (; repeats > 0; repeats--) {
        for (long i = 0; i < BURST; i++) {
            ARMCI_INIT_HANDLE(&handles[i]);
            add(8, 3 * i, &handles[i]);
        }
        for (long i = 0; i < BURST; i++)
            ARMCI_Wait(&handles[i]);
        ARMCI_Fence(bench.target);
    }
}

static void run_tasks(long repeats)
{
    enum { TILES = MATRIX_SIDE / TILE_SIDE };
    double *matrix = space[bench.target];
    double tile[TILE_SIDE * TILE_SIDE];

    for (long task; repeats > 0; repeats--) {
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &task, matrix + MIB / 8, 1, bench.target);
        for (long i = 1; i <= 2; i++)
            ARMCI_GetS(matrix + (long)TILE_SIDE * (i * MATRIX_SIDE + task * 7 % TILES),
                       (int[]){MATRIX_SIDE * 8}, tile, (int[]){TILE_SIDE * 8},
                       (int[]){TILE_SIDE * 8, TILE_SIDE}, 1, bench.target);
        accumulate_tile(ones, matrix + task % TILES * TILE_SIDE, bench.target);
        added += task % TILES == 0;
    }
    ARMCI_Fence(bench.target);
}

/* How Global Arrays reads a patch from another node. */
static int patch[2];
static double fetched[4 * KIB];

static void run_nonblocking_gets(long repeats)
{
    for (; repeats > 0; repeats--) {
        armci_hdl_t handle;

        ARMCI_INIT_HANDLE(&handle);
        ARMCI_NbGetS(space[bench.target], (int[]){MATRIX_SIDE * 8}, fetched, patch, patch, 1,
                     bench.target, &handle);
        ARMCI_Wait(&handle);
    }
}

static void measure_nonblocking_gets(struct row row, int doubles, int rows)
{
    const long last = (rows - 1L) * MATRIX_SIDE + doubles - 1;

    if (!bench_wants(row.name))
        return;
    clear_space();
    ((double *)space[bench.me])[last] = (double)last + 1;
    ARMCI_Barrier();
    patch[0] = 8 * doubles;
    patch[1] = rows;
    row.bytes = 8L * doubles * rows;
    row.run = run_nonblocking_gets;
    bench_measure(&row);
    bench_require(bench.me != 0 || fetched[doubles * rows - 1] == (double)last + 1, row.name);
}

static void require_sum(const struct row *row)
{
    ARMCI_Barrier();
    armci_msg_dgop(&added, 1, "+");
    bench_require(bench.me != bench.target || *(double *)space[bench.me] == added, row->name);
    added = 0;
}

static void measure_sums(const struct row *row)
{
    if (!bench_wants(row->name))
        return;
    clear_space();
    bench_measure(row);
    require_sum(row);
}

/* Rank 0's mean time for an accumulate and its fence, over some 50 ms. */
static double time_accumulates(int bytes)
{
    const double began = MPI_Wtime();
    long count = 0;

    two_cores_pause_neighbours(true);
    do {
        armci_hdl_t handle;

        ARMCI_INIT_HANDLE(&handle);
        add(bytes, 0, &handle);
        ARMCI_Wait(&handle);
        ARMCI_Fence(bench.target);
        count++;
    } while (MPI_Wtime() - began < (bench.quick ? 0.001 : 0.05));
    const double seconds = (MPI_Wtime() - began) / (double)count;

    two_cores_pause_neighbours(false);
    return seconds;
}

/* The ranks between rank 0 and the target each start a strided get of 4 MiB, and then compute. */
static void measure_beside_absent_callers(const struct row *row)
{
    const bool prefetches = bench.me != 0 && bench.me != bench.target;
    double times[2] = {0, 0};

    if (bench.nproc < 3 || !bench.target_sleeps || !bench_wants(row->name))
        return;
    char *patch = bench_allocate(4 * MIB, 1);

    clear_space();
    for (int is_idle = 1; is_idle >= 0; is_idle--) {
        armci_hdl_t handle;

        ARMCI_INIT_HANDLE(&handle);
        if (prefetches && !is_idle)
            ARMCI_NbGetS((char *)space[bench.target] + 64 * KIB, (int[]){6 * KIB}, patch,
                         (int[]){4 * KIB}, (int[]){4 * KIB, KIB}, 1, bench.target, &handle);
        bench_sleep(bench.me == 0 ? 0.5 : 1);
        if (bench.me == 0) {
            times[is_idle] = time_accumulates((int)row->bytes);
        }
        ARMCI_Wait(&handle);
        ARMCI_Barrier();
    }
    require_sum(row);
    bench_report(row, times[0], times[1]);
    free(patch);
}

static void fill_ones(void)
{
    for (int i = 0; i < COUNT_OF(ones); i++)
        ones[i] = 1;
}

void measure_task_without_computing(void)
{
    fill_ones();
    measure_sums(&(struct row){"task with no computing", .run = run_tasks});
}

void run_wire_rows(void)
{
    fill_ones();
    for (int i = 0; i < COUNT_OF(round_trips); i++)
        if (round_trips[i].seconds > 0)
            bench_report(&round_trips[i].row, round_trips[i].seconds, 0);
    measure_sums(&(struct row){"burst of 100 acc of 8 B", 8L * BURST, .run = run_bursts});
    measure_sums(
        &(struct row){"burst of 100 NbAcc of 8 B", 8L * BURST, .run = run_nonblocking_bursts});
    measure_nonblocking_gets((struct row){.name = "NbGetS and Wait, 15x8"}, 8, 15);
    measure_nonblocking_gets((struct row){.name = "NbGetS and Wait, row of 3 KB"}, 375, 1);
    measure_nonblocking_gets((struct row){.name = "NbGetS and Wait, row of 30 KB"}, 3750, 1);
    measure_task_without_computing();
    measure_own_message();
    measure_beside_absent_callers(
        &(struct row){"acc 40 KiB beside absent callers", 40 * KIB, .limit_name = "idle server"});
}
