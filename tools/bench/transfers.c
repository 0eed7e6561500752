/* Put, get and accumulate of doubles. A put or accumulate includes its fence, except in a stream.
 */
#include "rows.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STREAM_LENGTH 64
#define SCATTER_RANGE (128 * KIB)

enum verb { PUT, GET, ACC, VERBS };
enum form { CONTIGUOUS, STRIDED, SCATTERED, STREAM };

struct pattern {
    const char *name;
    enum form form;
    int extent[4];  /* of the patch, in doubles, fastest first */
    int leading[3]; /* of the remote array */
    bool to_self;
};

static const struct pattern patterns[] = {
    {"8 B", CONTIGUOUS, {1}, {0}, false},
    {"64 B", CONTIGUOUS, {8}, {0}, false},
    {"512 B", CONTIGUOUS, {64}, {0}, false},
    {"4 KiB", CONTIGUOUS, {512}, {0}, false},
    {"64 KiB", CONTIGUOUS, {8192}, {0}, false},
    {"512 KiB", CONTIGUOUS, {65536}, {0}, false},
    {"4 MiB", CONTIGUOUS, {524288}, {0}, false},
    {"16x16", STRIDED, {16, 16}, {520}, false},
    {"16x16 self", STRIDED, {16, 16}, {520}, true},
    {"256x256", STRIDED, {256, 256}, {520}, false},
    {"column of 1024", STRIDED, {1, 1024}, {520}, false},
    {"8x8x8", STRIDED, {8, 8, 8}, {72, 20}, false},
    {"2x6x6x6", STRIDED, {2, 6, 6, 6}, {24, 10, 10}, false},
    {"128x8x4x4", STRIDED, {128, 8, 4, 4}, {200, 10, 10}, false},
    {"1000 scattered", SCATTERED, {1, 1000}, {0}, false},
    {"stream of 8 B", STREAM, {1}, {0}, false},
    {"stream of 4 KiB", STREAM, {512}, {0}, false},
};

/* The transfer under measurement. The local side is packed. */
static struct {
    enum verb verb;
    enum form form;
    int proc, levels;
    int count[4], local_stride[3], remote_stride[3];
    long rows, bytes;
    long *row_offsets;
    char *remote;
    armci_giov_t vector;
} now;

static double *local;
static double one = 1;

#define REPEAT(statement)          \
    for (; repeats > 0; repeats--) \
    statement

static void run_contiguous(long repeats)
{
    const int bytes = now.count[0];

    if (now.verb == GET)
        REPEAT(ARMCI_Get(now.remote, local, bytes, now.proc));
    else if (now.verb == PUT)
        REPEAT((ARMCI_Put(local, now.remote, bytes, now.proc), ARMCI_Fence(now.proc)));
    else
        REPEAT((ARMCI_AccS(ARMCI_ACC_DBL, &one, local, now.local_stride, now.remote,
                           now.remote_stride, now.count, 0, now.proc),
                ARMCI_Fence(now.proc)));
}

static void move_strided(char *remote)
{
    if (now.verb == GET)
        ARMCI_GetS(remote, now.remote_stride, local, now.local_stride, now.count, now.levels,
                   now.proc);
    else if (now.verb == PUT)
        ARMCI_PutS(local, now.local_stride, remote, now.remote_stride, now.count, now.levels,
                   now.proc);
    else
        ARMCI_AccS(ARMCI_ACC_DBL, &one, local, now.local_stride, remote, now.remote_stride,
                   now.count, now.levels, now.proc);
}

static void fence_writes(void)
{
    if (now.verb != GET)
        ARMCI_Fence(now.proc);
}

static void run_strided(long repeats)
{
    REPEAT((move_strided(now.remote), fence_writes()));
}

static void run_stream(long repeats)
{
    REPEAT(move_strided(now.remote + (repeats - 1) % STREAM_LENGTH * now.bytes));
    fence_writes();
}

static void run_scattered(long repeats)
{
    if (now.verb == GET)
        REPEAT(ARMCI_GetV(&now.vector, 1, now.proc));
    else if (now.verb == PUT)
        REPEAT((ARMCI_PutV(&now.vector, 1, now.proc), fence_writes()));
    else
        REPEAT((ARMCI_AccV(ARMCI_ACC_DBL, &one, &now.vector, 1, now.proc), fence_writes()));
}

/* The limit for accumulates is as wide as this processor allows. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("avx512f", "avx2", "default"), optimize("O3")))
#endif
static void
add_doubles(double *restrict sum, const double *restrict terms, size_t count)
{
    const double factor = one;

    for (size_t i = 0; i < count; i++)
        sum[i] += factor * terms[i];
}

/* The same rows of the caller's own memory. The size is not constant, so memcpy stays a call. */
static void run_plain_loop(long repeats)
{
    const size_t bytes = (size_t)now.count[0];
    char *const own = space[bench.me];
    char *const packed = (char *)local;
    const long *const offsets = now.row_offsets;
    const size_t rows = (size_t)now.rows;

#define EACH_ROW(statement) REPEAT(for (size_t row = 0; row < rows; row++) statement)
    if (now.verb == GET)
        EACH_ROW(memcpy(packed + row * bytes, own + offsets[row], bytes));
    else if (now.verb == PUT)
        EACH_ROW(memcpy(own + offsets[row], packed + row * bytes, bytes));
    else
        EACH_ROW(add_doubles((double *)(own + offsets[row]), local + row * bytes / 8, bytes / 8));
}

static void run_memcpy(long repeats)
{
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    void *to = now.verb == GET ? local : space[bench.me];
    const void *from = now.verb == GET ? space[bench.me] : local;

    REPEAT(copy(to, from, (size_t)now.bytes));
}

static void run_plain_mpi(long repeats)
{
    const int count = now.count[0] / 8;
    MPI_Win window = plain_window;

    if (now.verb == GET)
        REPEAT((MPI_Get(local, count, MPI_DOUBLE, now.proc, 0, count, MPI_DOUBLE, window),
                MPI_Win_flush_local(now.proc, window)));
    else if (now.verb == PUT)
        REPEAT((MPI_Put(local, count, MPI_DOUBLE, now.proc, 0, count, MPI_DOUBLE, window),
                MPI_Win_flush(now.proc, window)));
    else
        REPEAT((MPI_Accumulate(local, count, MPI_DOUBLE, now.proc, 0, count, MPI_DOUBLE, MPI_SUM,
                               window),
                MPI_Win_flush(now.proc, window)));
}

static void lay_out(const struct pattern *pattern)
{
    now.form = pattern->form;
    now.proc = pattern->to_self ? 0 : bench.target;
    now.remote = space[now.proc];
    now.count[0] = pattern->extent[0] * 8;
    now.rows = 1;
    for (now.levels = 0; now.levels < 3 && pattern->extent[now.levels + 1] > 0; now.levels++) {
        const int level = now.levels;

        now.local_stride[level] = (int)now.rows * now.count[0];
        now.remote_stride[level] =
            pattern->leading[level] * (level ? now.remote_stride[level - 1] : 8);
        now.rows *= now.count[level + 1] = pattern->extent[level + 1];
    }
    now.bytes = now.rows * now.count[0];
    for (long row = 0; row < now.rows; row++) {
        long offset = 0;

        for (long level = 0, rest = row; level < now.levels; rest /= now.count[++level])
            offset += rest % now.count[level + 1] * now.remote_stride[level];
        /* An odd multiplier permutes a power of two, so no two are the same. */
        now.row_offsets[row] = now.form == SCATTERED ? row * 40503 % SCATTER_RANGE * 8 : offset;
    }
}

static void list_segments(void **here, void **there)
{
    for (long row = 0; row < now.rows; row++) {
        here[row] = local + row;
        there[row] = now.remote + now.row_offsets[row];
    }
    now.vector.src_ptr_array = now.verb == GET ? there : here;
    now.vector.dst_ptr_array = now.verb == GET ? here : there;
    now.vector.bytes = 8;
    now.vector.ptr_array_len = (int)now.rows;
}

/* Runs the row once on known data; the target looks at its side with plain loads. */
static void check(const struct row *row)
{
    const long per_row = now.count[0] / 8;
    const long cells = now.rows * per_row;
    bool right = true;

#define REMOTE_CELL(i) ((double *)(now.remote + now.row_offsets[(i) / per_row]))[(i) % per_row]
    for (long i = 0; i < cells; i++) {
        local[i] = (double)i;
        if (bench.me == now.proc)
            REMOTE_CELL(i) = 0.5;
    }
    ARMCI_Barrier();
    if (bench.me == 0)
        row->run(1);
    ARMCI_Barrier();
    for (long i = 0; i < cells; i++)
        if (now.verb == GET && bench.me == 0)
            right &= local[i] == 0.5;
        else if (now.verb != GET && bench.me == now.proc)
            right &= REMOTE_CELL(i) == (double)i + (now.verb == ACC ? 0.5 : 0);
    bench_require(right, row->name);
    ARMCI_Barrier();
}

static void choose_limit(struct row *row)
{
    const bool is_near = bench.target_is_near || now.proc == 0;

    if (now.form == STREAM || (!is_near && now.form != CONTIGUOUS))
        return;
    if (!is_near) {
        row->limit_name = "plain MPI";
        row->limit = run_plain_mpi;
    } else if (now.form == CONTIGUOUS && (now.verb != ACC || now.bytes == 8)) {
        row->limit_name = "memcpy";
        row->limit = run_memcpy;
    } else {
        row->limit_name = "plain loop";
        row->limit = run_plain_loop;
    }
}

void run_transfer_rows(void)
{
    static const char *const verbs[VERBS] = {"put", "get", "acc"};
    static action *const runs[] = {run_contiguous, run_strided, run_scattered, run_stream};
    static long row_offsets[1024];
    static void *here[1024];
    static void *there[1024];

    local = bench_allocate(SPACE, 1);
    now.row_offsets = row_offsets;
    for (int i = 0; i < COUNT_OF(patterns); i++)
        for (now.verb = PUT; now.verb < VERBS; now.verb++) {
            lay_out(&patterns[i]);
            struct row row = {.bytes = now.bytes, .run = runs[now.form]};

            snprintf(row.name, sizeof row.name, "%s %s", verbs[now.verb], patterns[i].name);
            if (!bench_wants(row.name))
                continue;
            list_segments(here, there);
            choose_limit(&row);
            check(&row);
            bench_measure(&row);
        }
    free(local);
}
