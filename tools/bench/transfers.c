/* Put, get and accumulate. A put or accumulate includes its fence, except in a stream. */
#include "elements.h"
#include "rows.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STREAM_LENGTH 64
#define SCATTER_RANGE (128 * KIB)

enum verb { PUT, GET, ACC, VERBS };
enum form { CONTIGUOUS, STRIDED, SCATTERED, STREAM, AGGREGATED };

struct pattern {
    const char *name;
    enum form form;
    int extent[4];                 /* of the patch, in elements, fastest first */
    int leading[3];                /* of the remote array */
    const struct element *element; /* doubles with scale 1, unless given */
    int local_skip, remote_skip;   /* elements before the first, to spoil the alignment */
    bool to_self;
};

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
    long rows, bytes;
    long *row_offsets;
    char *local, *remote;
    armci_giov_t vector;
} now;

static char *local_buffer;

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

static void move_strided(char *remote)
{
    if (now.verb == GET)
        ARMCI_GetS(remote, now.remote_stride, now.local, now.local_stride, now.count, now.levels,
                   now.proc);
    else if (now.verb == PUT)
        ARMCI_PutS(now.local, now.local_stride, remote, now.remote_stride, now.count, now.levels,
                   now.proc);
    else
        ARMCI_AccS(now.element->armci_type, now.element->scale, now.local, now.local_stride, remote,
                   now.remote_stride, now.count, now.levels, now.proc);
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
    now.bytes = now.rows * now.count[0];
    for (long row = 0; row < now.rows; row++) {
        long offset = 0;

        for (long level = 0, rest = row; level < now.levels; rest /= now.count[++level])
            offset += rest % now.count[level + 1] * now.remote_stride[level];
        /* An odd multiplier permutes a power of two, so no two are the same. */
        now.row_offsets[row] = now.form == SCATTERED || now.form == AGGREGATED
                                   ? row * 40503 % SCATTER_RANGE * size
                                   : offset;
    }
}

static void list_segments(void **here, void **there)
{
    for (long row = 0; row < now.rows; row++) {
        here[row] = now.local + row * now.count[0];
        there[row] = now.remote + now.row_offsets[row];
    }
    now.vector.src_ptr_array = now.verb == GET ? there : here;
    now.vector.dst_ptr_array = now.verb == GET ? here : there;
    now.vector.bytes = now.count[0];
    now.vector.ptr_array_len = (int)now.rows;
}

static char *local_cell(long i)
{
    return now.local + i * now.element->size;
}

static char *remote_cell(long i)
{
    const long byte = i * now.element->size;

    return now.remote + now.row_offsets[byte / now.count[0]] + byte % now.count[0];
}

static int remote_value(long i)
{
    return (int)(i % 101) + 1;
}

static bool cell_is_right(long i)
{
    const size_t size = (size_t)now.element->size;
    _Alignas(LARGEST_ELEMENT) char expected[LARGEST_ELEMENT];

    now.element->store(expected, remote_value(i));
    if (now.verb == ACC)
        now.element->add(expected, local_cell(i), now.element->scale, size);
    return memcmp(now.verb == GET ? local_cell(i) : remote_cell(i),
                  now.verb == PUT ? local_cell(i) : expected, size) == 0;
}

/* Runs the row once on known data; the target looks at its side with plain loads. */
static void check(const struct row *row)
{
    const long cells = now.bytes / now.element->size;

    for (long i = 0; i < cells; i++) {
        now.element->store(local_cell(i), (int)i);
        if (bench.me == now.proc)
            now.element->store(remote_cell(i), remote_value(i));
    }
    ARMCI_Barrier();
    if (bench.me == 0)
        row->run(1);
    ARMCI_Barrier();
    for (long i = 0; bench.me == (now.verb == GET ? 0 : now.proc) && i < cells; i++)
        bench_require(cell_is_right(i), row->name);
    ARMCI_Barrier();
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

void run_transfer_rows(void)
{
    static const char *const verbs[VERBS] = {"put", "get", "acc"};
    static action *const runs[] = {run_contiguous, run_strided, run_scattered, run_stream,
                                   run_aggregated};
    static long row_offsets[1024];
    static void *here[1024];
    static void *there[1024];

    local_buffer = bench_allocate(SPACE, 1);
    now.row_offsets = row_offsets;
    for (int i = 0; i < COUNT_OF(patterns); i++)
        for (now.verb = PUT; now.verb < VERBS; now.verb++) {
            lay_out(&patterns[i]);
            struct row row = {.bytes = now.bytes, .run = runs[now.form]};

            snprintf(row.name, sizeof row.name, "%s %s", verbs[now.verb], patterns[i].name);
            if (!verb_applies() || !bench_wants(row.name))
                continue;
            list_segments(here, there);
            choose_limit(&row);
            check(&row);
            bench_measure(&row);
        }
    free(local_buffer);
}
