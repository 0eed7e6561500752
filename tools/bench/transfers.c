/* Put, get and accumulate. A put or accumulate includes its fence, except in a stream. */
#include "transfers.h"
#include "rows.h"

#include <stdio.h>
#include <string.h>

#define STREAM_LENGTH 64
#define SCATTER_RANGE (128 * KIB)

static const struct pattern patterns[] = {
    {"8 B", CONTIGUOUS, .extent = {1}},
    {"64 B", CONTIGUOUS, .extent = {8}},
    {"512 B", CONTIGUOUS, .extent = {64}},
    {"4 KiB", CONTIGUOUS, .extent = {512}},
    {"64 KiB", CONTIGUOUS, .extent = {8192}},
    {"512 KiB", CONTIGUOUS, .extent = {65536}},
    {"4 MiB", CONTIGUOUS, .extent = {524288}},
    {"16x16", STRIDED, {16, 16}, .leading = {520}},
    {"16x16 self", STRIDED, {16, 16}, {520}, .to_self = true},
    {"256x256", STRIDED, {256, 256}, .leading = {520}},
    {"column of 1024", STRIDED, {1, 1024}, .leading = {520}},
    {"8x8x8", STRIDED, {8, 8, 8}, .leading = {72, 20}},
    {"2x6x6x6", STRIDED, {2, 6, 6, 6}, .leading = {24, 10, 10}},
    {"128x8x4x4", STRIDED, {128, 8, 4, 4}, .leading = {200, 10, 10}},
    {"1000 scattered", SCATTERED, .extent = {1, 1000}},
    {"1000 aggregated", AGGREGATED, .extent = {1, 1000}},
    {"stream of 8 B", STREAM, .extent = {1}},
    {"stream of 4 KiB", STREAM, .extent = {512}},

    /* Such strides put every run of bytes into the same few cache sets. */
    {"24x24, 8 KiB apart", STRIDED, {24, 24}, .leading = {1024}},
    {"256x256, 8 KiB apart", STRIDED, {256, 256}, .leading = {1024}},
    {"column of 1024, 8 KiB apart", STRIDED, {1, 1024}, .leading = {1024}},

    {"4099 B, unaligned", CONTIGUOUS, {4099}, {0}, &bytes_only, 1, .remote_skip = 3},
    {"64 KiB, unaligned", CONTIGUOUS, {8192}, .local_skip = 1, .remote_skip = 3},
    {"23x25, unaligned", STRIDED, {23, 25}, {521}, .local_skip = 3, .remote_skip = 5},

    {"4 KiB, scale 0.5", CONTIGUOUS, {512}, .element = &halved_doubles},
    {"4 MiB, scale 0.5", CONTIGUOUS, {524288}, .element = &halved_doubles},
    {"256x256, 8 KiB apart, scale 0.5", STRIDED, {256, 256}, {1024}, .element = &halved_doubles},
    {"1000 scattered, scale 0.5", SCATTERED, {1, 1000}, .element = &halved_doubles},
    {"4 KiB of int, scale 3", CONTIGUOUS, {1024}, .element = &tripled_ints},
    {"24x24 of long, scale -1", STRIDED, {24, 24}, {520}, .element = &negated_longs},
    {"23x25 of float, scale 0.5", STRIDED, {23, 25}, {521}, &halved_floats, .remote_skip = 1},
    {"64 KiB of complex, scale 0.5+2i", CONTIGUOUS, {8192}, .element = &rotated_complex},
    {"24x24 of double complex, scale 0.5+2i",
     STRIDED,
     {24, 24},
     {520},
     .element = &rotated_double_complex},
};

/* The transfer under measurement. The local side is packed. */
static struct {
    enum verb verb;
    enum form form;
    const struct element *element;
    int proc, levels;
    int count[4], local_stride[3], remote_stride[3];
    int calls;        /* each moves a patch of its own */
    long span;        /* the distance between those patches at the target */
    long rows, bytes; /* of all the calls together */
    long row_offsets[MAX_SEGMENTS];
    char *local, *remote;
    armci_giov_t vector;
} now;

static _Alignas(4096) char local_buffer[SPACE];

#define REPEAT(statement)          \
    for (; repeats > 0; repeats--) \
    statement

static void run_contiguous(long repeats)
{
    const int bytes = now.count[0];

    if (now.verb == GET)
        REPEAT(ARMCI_Get(now.remote, now.local, bytes, now.proc));
    else if (now.verb == PUT)
        REPEAT((ARMCI_Put(now.local, now.remote, bytes, now.proc), ARMCI_Fence(now.proc)));
    else
        REPEAT((ARMCI_AccS(now.element->armci_type, now.element->scale, now.local, now.local_stride,
                           now.remote, now.remote_stride, now.count, 0, now.proc),
                ARMCI_Fence(now.proc)));
}

static void move_strided(char *local, char *remote)
{
    if (now.verb == GET)
        ARMCI_GetS(remote, now.remote_stride, local, now.local_stride, now.count, now.levels,
                   now.proc);
    else if (now.verb == PUT)
        ARMCI_PutS(local, now.local_stride, remote, now.remote_stride, now.count, now.levels,
                   now.proc);
    else
        ARMCI_AccS(now.element->armci_type, now.element->scale, local, now.local_stride, remote,
                   now.remote_stride, now.count, now.levels, now.proc);
}

static void fence_writes(void)
{
    if (now.verb != GET)
        ARMCI_Fence(now.proc);
}

static void run_strided(long repeats)
{
    REPEAT((move_strided(now.local, now.remote), fence_writes()));
}

static void run_stream(long repeats)
{
    REPEAT(move_strided(now.local, now.remote + (repeats - 1) % STREAM_LENGTH * now.bytes));
    fence_writes();
}

static void run_scattered(long repeats)
{
    if (now.verb == GET)
        REPEAT(ARMCI_GetV(&now.vector, 1, now.proc));
    else if (now.verb == PUT)
        REPEAT((ARMCI_PutV(&now.vector, 1, now.proc), fence_writes()));
    else
        REPEAT((ARMCI_AccV(now.element->armci_type, now.element->scale, &now.vector, 1, now.proc),
                fence_writes()));
}

static void start_segment(void *from, void *to, armci_hdl_t *handle)
{
    if (now.verb == GET)
        ARMCI_NbGet(from, to, now.count[0], now.proc, handle);
    else if (now.verb == PUT)
        ARMCI_NbPut(from, to, now.count[0], now.proc, handle);
    else
        ARMCI_NbAccS(now.element->armci_type, now.element->scale, from, now.local_stride, to,
                     now.remote_stride, now.count, 0, now.proc, handle);
}

static void start_strided(char *local, char *remote, armci_hdl_t *handle)
{
    if (now.verb == GET)
        ARMCI_NbGetS(remote, now.remote_stride, local, now.local_stride, now.count, now.levels,
                     now.proc, handle);
    else if (now.verb == PUT)
        ARMCI_NbPutS(local, now.local_stride, remote, now.remote_stride, now.count, now.levels,
                     now.proc, handle);
    else
        ARMCI_NbAccS(now.element->armci_type, now.element->scale, local, now.local_stride, remote,
                     now.remote_stride, now.count, now.levels, now.proc, handle);
}

static void run_burst(long repeats)
{
    const long bytes = now.bytes / now.calls;

    for (; repeats > 0; repeats--) {
        for (int call = 0; call < now.calls; call++)
            move_strided(now.local + call * bytes, now.remote + call * now.span);
        fence_writes();
    }
}

static void run_nonblocking(long repeats)
{
    static armci_hdl_t handles[MAX_DEPTH];
    const long bytes = now.bytes / now.calls;

    for (; repeats > 0; repeats--) {
        for (int call = 0; call < now.calls; call++) {
            ARMCI_INIT_HANDLE(&handles[call]);
            start_strided(now.local + call * bytes, now.remote + call * now.span, &handles[call]);
        }
        for (int call = 0; call < now.calls; call++)
            ARMCI_Wait(&handles[call]);
        fence_writes();
    }
}

/* The segments of run_scattered, one call each. */
static void run_aggregated(long repeats)
{
    for (armci_hdl_t handle; repeats > 0; repeats--) {
        ARMCI_INIT_HANDLE(&handle);
        ARMCI_SET_AGGREGATE_HANDLE(&handle);
        for (long row = 0; row < now.rows; row++)
            start_segment(now.vector.src_ptr_array[row], now.vector.dst_ptr_array[row], &handle);
        ARMCI_Wait(&handle);
        ARMCI_UNSET_AGGREGATE_HANDLE(&handle);
        fence_writes();
    }
}

/* The place in the caller's own space that corresponds to the remote one. */
static char *own_side(void)
{
    return (char *)space[bench.me] + (now.remote - (char *)space[now.proc]);
}

/* The same rows of the caller's own memory. The size is not constant, so memcpy stays a call. */
static void run_plain_loop(long repeats)
{
    const size_t bytes = (size_t)now.count[0];
    char *const own = own_side();
    char *const packed = now.local;
    add_loop *const add = now.element->add;
    const void *const scale = now.element->scale;
    const long *const offsets = now.row_offsets;
    const size_t rows = (size_t)now.rows;

#define EACH_ROW(statement) REPEAT(for (size_t row = 0; row < rows; row++) statement)
    if (now.verb == GET)
        EACH_ROW(memcpy(packed + row * bytes, own + offsets[row], bytes));
    else if (now.verb == PUT)
        EACH_ROW(memcpy(own + offsets[row], packed + row * bytes, bytes));
    else
        EACH_ROW(add(own + offsets[row], packed + row * bytes, scale, bytes));
}

static void run_memcpy(long repeats)
{
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    void *to = now.verb == GET ? now.local : own_side();
    const void *from = now.verb == GET ? own_side() : now.local;

    REPEAT(copy(to, from, (size_t)now.bytes));
}

static void run_plain_mpi(long repeats)
{
    const int count = now.count[0] / 8;
    MPI_Win window = plain_window;

    if (now.verb == GET)
        REPEAT((MPI_Get(now.local, count, MPI_DOUBLE, now.proc, 0, count, MPI_DOUBLE, window),
                MPI_Win_flush_local(now.proc, window)));
    else if (now.verb == PUT)
        REPEAT((MPI_Put(now.local, count, MPI_DOUBLE, now.proc, 0, count, MPI_DOUBLE, window),
                MPI_Win_flush(now.proc, window)));
    else
        REPEAT((MPI_Accumulate(now.local, count, MPI_DOUBLE, now.proc, 0, count, MPI_DOUBLE,
                               MPI_SUM, window),
                MPI_Win_flush(now.proc, window)));
}

static void lay_out(const struct pattern *pattern)
{
    now.form = pattern->form;
    now.proc = pattern->to_self ? 0 : bench.target;
    now.element = pattern->element != NULL ? pattern->element : &doubles;
    const int size = now.element->size;
    now.local = local_buffer + (long)pattern->local_skip * size;
    now.remote = (char *)space[now.proc] + (long)pattern->remote_skip * size;
    now.count[0] = pattern->extent[0] * size;
    now.rows = 1;
    for (now.levels = 0; now.levels < 3 && pattern->extent[now.levels + 1] > 0; now.levels++) {
        const int level = now.levels;

        now.local_stride[level] = (int)now.rows * now.count[0];
        now.remote_stride[level] =
            pattern->leading[level] * (level ? now.remote_stride[level - 1] : size);
        now.rows *= now.count[level + 1] = pattern->extent[level + 1];
    }
    const long rows_per_call = now.rows;

    now.span = now.levels == 0 ? now.count[0]
                               : (long)now.count[now.levels] * now.remote_stride[now.levels - 1];
    now.calls = pattern->depth > 0 ? pattern->depth : 1;
    now.rows *= now.calls;
    now.bytes = now.rows * now.count[0];
    for (long row = 0; row < now.rows; row++) {
        long offset = row / rows_per_call * now.span;

        for (long level = 0, rest = row; level < now.levels; rest /= now.count[++level])
            offset += rest % now.count[level + 1] * now.remote_stride[level];
        /* An odd multiplier permutes a power of two, so no two are the same. */
        now.row_offsets[row] = now.form == SCATTERED || now.form == AGGREGATED
                                   ? row * 40503 % SCATTER_RANGE * size
                                   : offset;
    }
}

static void list_segments(void)
{
    static void *here[MAX_SEGMENTS];
    static void *there[MAX_SEGMENTS];

    for (long row = 0; row < now.rows; row++) {
        here[row] = now.local + row * now.count[0];
        there[row] = now.remote + now.row_offsets[row];
    }
    now.vector.src_ptr_array = now.verb == GET ? there : here;
    now.vector.dst_ptr_array = now.verb == GET ? here : there;
    now.vector.bytes = now.count[0];
    now.vector.ptr_array_len = (int)now.rows;
}

/* The value of the i-th element at the target, before the transfer. */
static int remote_value(long i)
{
    return (int)(i % 101) + 1;
}

/* Stores known values on the local side, and on the remote side unless `remote` is NULL. */
static void fill(char *remote)
{
    const int size = now.element->size;

    for (long row = 0, i = 0; row < now.rows; row++)
        for (long byte = 0; byte < now.count[0]; byte += size, i++) {
            now.element->store(now.local + i * size, (int)i);
            if (remote != NULL)
                now.element->store(remote + now.row_offsets[row] + byte, remote_value(i));
        }
}

static bool element_is_right(const char *local, const char *remote, long i)
{
    const size_t size = (size_t)now.element->size;
    _Alignas(LARGEST_ELEMENT) char expected[LARGEST_ELEMENT];

    now.element->store(expected, remote_value(i));
    if (now.verb == ACC)
        now.element->add(expected, local, now.element->scale, size);
    return memcmp(now.verb == GET ? local : remote, now.verb == PUT ? local : expected, size) == 0;
}

static bool result_is_right(const char *remote)
{
    const int size = now.element->size;

    for (long row = 0, i = 0; row < now.rows; row++)
        for (long byte = 0; byte < now.count[0]; byte += size, i++)
            if (!element_is_right(now.local + i * size, remote + now.row_offsets[row] + byte, i))
                return false;
    return true;
}

/* Runs the row once on known data; the target looks at its side with plain loads. */
static void check(const struct row *row)
{
    fill(bench.me == now.proc ? now.remote : NULL);
    ARMCI_Barrier();
    if (bench.me == 0)
        row->run(1);
    ARMCI_Barrier();
    if (bench.me == (now.verb == GET ? 0 : now.proc))
        bench_require(result_is_right(now.remote), row->name);
    ARMCI_Barrier();
}

/* Checks the row without the target's help, which would take longer than the timing. Rank 0 keeps
 * a copy of the remote side, and moves that with a contiguous put and get. */
static void check_alone(const struct row *row)
{
    static _Alignas(4096) char copy[SPACE];
    const int bytes = (int)(now.form == SCATTERED ? SCATTER_RANGE * 8 : now.calls * now.span);

    fill(copy);
    ARMCI_Put(copy, now.remote, bytes, now.proc);
    ARMCI_Fence(now.proc);
    row->run(1);
    if (now.verb != GET)
        ARMCI_Get(now.remote, copy, bytes, now.proc);
    bench_require(result_is_right(copy), row->name);
}

/* A scale makes sense only for accumulates, and they need a type. */
static bool verb_applies(void)
{
    return now.element == &doubles || (now.verb == ACC) == (now.element->add != NULL);
}

static void choose_limit(struct row *row)
{
    const bool is_near = bench.target_is_near || now.proc == 0;
    const bool mpi_can_do_it = plain_window != MPI_WIN_NULL && now.form == CONTIGUOUS &&
                               now.element == &doubles && now.remote == space[now.proc];

    if (now.form == AGGREGATED) {
        row->limit_name = "vector call";
        row->limit = run_scattered;
    } else if (now.form == STREAM || (!is_near && !mpi_can_do_it)) {
        return;
    } else if (!is_near) {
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

/* Makes the pattern the transfer under measurement, and returns its row. */
static struct row prepare(const struct pattern *pattern, enum verb verb)
{
    static const char *const verbs[VERBS] = {"put", "get", "acc"};
    static action *const runs[] = {run_contiguous, run_strided, run_scattered,  run_stream,
                                   run_aggregated, run_burst,   run_nonblocking};

    now.verb = verb;
    lay_out(pattern);
    list_segments();
    struct row row = {.bytes = now.bytes, .run = runs[now.form]};

    snprintf(row.name, sizeof row.name, "%s %s", verbs[verb], pattern->name);
    return row;
}

void measure_transfer_alone(const struct pattern *pattern, enum verb verb)
{
    const struct row row = prepare(pattern, verb);

    if (!bench_wants(row.name))
        return;
    check_alone(&row);
    bench_time_and_report(&row);
}

void run_transfer_rows(void)
{
    for (int i = 0; i < COUNT_OF(patterns); i++)
        for (enum verb verb = PUT; verb < VERBS; verb++) {
            struct row row = prepare(&patterns[i], verb);

            if (!verb_applies() || !bench_wants(row.name))
                continue;
            choose_limit(&row);
            check(&row);
            bench_measure(&row);
        }
}
