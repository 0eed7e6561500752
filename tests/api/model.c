/* Random transfers of every kind, compared with a plain copy of the same memory.
 *
 * Usage: model [SEED [SECONDS]]. With SECONDS it goes on through the following seeds for that long.
 *
 * Each rank has a region of its own in every part of every allocation, so that it can predict the
 * content alone. It never fences between operations: the ordering rules have to do.
 */
#include "job.h"
#include "reference.h"

#include <unistd.h>

#define REGION (192 * KIB)
#define ALLOCATIONS 3
#define MAX_SEGMENTS 600

enum verb { PUT, GET, ACC };

static void **bases[ALLOCATIONS];
static char *models; /* by allocation and target */
static char local[REGION], local_model[REGION];

struct step {
    enum verb verb;
    int type;
    int proc;
    double scale[2];
    armci_hdl_t *handle; /* NULL for a blocking call */
};

static char *remote_of(int allocation, int proc)
{
    return (char *)bases[allocation][proc] + me * REGION;
}

static char *model_of(int allocation, int proc)
{
    return models + ((long)allocation * nproc + proc) * REGION;
}

static void apply(const struct step *step, char *model, long local_offset, long bytes)
{
    if (step->verb == GET)
        memcpy(local_model + local_offset, model, (size_t)bytes);
    else if (step->verb == PUT)
        memcpy(model, local_model + local_offset, (size_t)bytes);
    else
        reference_add(step->type, step->scale, local_model + local_offset, model, (size_t)bytes);
}

/* Mostly small, sometimes up to `most`. */
static long random_length(long most)
{
    const long limits[] = {1, 4, 40, 600, most};
    const long limit = limits[random_below(COUNT_OF(limits))];

    return 1 + random_below(limit < most ? limit : most);
}

/* An aligned start for something that reaches from `low` to `high` bytes around it. It is often
 * near the beginning, so that operations overlap. */
static long random_start(long low, long high, long unit)
{
    const long starts = (REGION - (high - low)) / unit + 1;

    return -low + unit * random_below(random_below(2) && starts > 64 ? 64 : starts);
}

#define ISSUE(Suffix, ...)                                                                       \
    EXPECT_EQ(step->verb == ACC                                                                  \
                  ? (step->handle                                                                \
                         ? ARMCI_NbAcc##Suffix(step->type, step->scale, __VA_ARGS__, step->proc, \
                                               step->handle)                                     \
                         : ARMCI_Acc##Suffix(step->type, step->scale, __VA_ARGS__, step->proc))  \
              : step->verb == PUT                                                                \
                  ? (step->handle ? ARMCI_NbPut##Suffix(__VA_ARGS__, step->proc, step->handle)   \
                                  : ARMCI_Put##Suffix(__VA_ARGS__, step->proc))                  \
                  : (step->handle ? ARMCI_NbGet##Suffix(__VA_ARGS__, step->proc, step->handle)   \
                                  : ARMCI_Get##Suffix(__VA_ARGS__, step->proc)),                 \
              0)

static void transfer_row(struct step *step, long unit, long bytes)
{
    const int allocation = (int)random_below(ALLOCATIONS);
    const long here = random_start(0, bytes, unit);
    const long there = random_start(0, bytes, unit);
    char *ends[2] = {local + here, remote_of(allocation, step->proc) + there};
    const int from = step->verb == GET;

    apply(step, model_of(allocation, step->proc) + there, here, bytes);
    ISSUE(, ends[from], ends[!from], (int)bytes);
}

static void step_contiguous(struct step *step, long unit)
{
    transfer_row(step, unit, unit * random_length(REGION / unit));
}

/* Runs of short blocking writes, which use up the caller's credit at a server. */
static void step_run(struct step *step, long unit)
{
    step->handle = NULL;
    for (long writes = 1 + random_below(job_has_servers() ? 100 : 8); writes > 0; writes--) {
        step->verb = random_below(2) ? PUT : ACC;
        if (random_below(30) == 0)
            step->proc = (int)random_below(nproc);
        transfer_row(step, unit, unit * random_length(18));
        if (random_below(60) == 0)
            usleep(100);
    }
}

/* Non-blocking transfers that share messages or batches. They do not overlap, so their order is
 * moot. */
static void step_many_in_flight(struct step *step, long unit)
{
    const long bytes = unit * random_length(REGION / 64 / unit);

    for (long i = 0, count = random_length(REGION / bytes); i < count; i++) {
        const int allocation = random_below(8) == 0 ? (int)random_below(ALLOCATIONS) : 0;
        char *ends[2] = {local + i * bytes, remote_of(allocation, step->proc) + i * bytes};
        const int from = step->verb == GET;

        apply(step, model_of(allocation, step->proc) + i * bytes, i * bytes, bytes);
        ISSUE(, ends[from], ends[!from], (int)bytes);
        if (step->handle == NULL && i > 8)
            break;
    }
}

/* Draws strides, and a start that keeps the side within a region; -1 if there is none. */
static long random_side(int *stride, const int *count, int levels, long unit)
{
    const bool is_wild = random_below(6) == 0;
    long low = 0;
    long high = count[0];

    for (int level = 0; level < levels; level++) {
        if (count[level + 1] == 1)
            stride[level] = (int)random_below(99);
        else if (is_wild)
            stride[level] = (int)(unit * (random_below(81) - 40));
        else
            stride[level] = (int)(high + unit * random_below(3) * random_below(9));
        const long span = (long)stride[level] * (count[level + 1] - 1);
        *(span < 0 ? &low : &high) += span;
        if (high - low > REGION)
            return -1;
    }
    return random_start(low, high, unit);
}

static void step_strided(struct step *step, long unit)
{
    const int allocation = (int)random_below(ALLOCATIONS);
    const int levels = (int)random_below(random_below(4) ? 4 : ARMCI_MAX_STRIDE_LEVEL + 1);
    int count[ARMCI_MAX_STRIDE_LEVEL + 1] = {(int)(unit * random_length(REGION / 4 / unit))};
    int strides[2][ARMCI_MAX_STRIDE_LEVEL];
    long blocks = 1;

    for (int level = 1; level <= levels; level++)
        blocks *= count[level] = 1 + (int)random_below(levels > 3 ? 2 : 7);
    const long here = random_side(strides[0], count, levels, unit);
    const long there = random_side(strides[1], count, levels, unit);
    if (here < 0 || there < 0)
        return;
    for (long block = 0; block < blocks; block++) {
        long offsets[2] = {here, there};
        long rest = block;

        for (int level = 0; level < levels; rest /= count[++level])
            for (int side = 0; side < 2; side++)
                offsets[side] += rest % count[level + 1] * strides[side][level];
        apply(step, model_of(allocation, step->proc) + offsets[1], offsets[0], count[0]);
    }
    char *ends[2] = {local + here, remote_of(allocation, step->proc) + there};
    const int from = step->verb == GET;
    ISSUE(S, ends[from], strides[from], ends[!from], strides[!from], count, levels);
}

static void step_vectors(struct step *step, long unit)
{
    static void *ends[3][2][MAX_SEGMENTS];
    armci_giov_t vectors[3];
    const int count = 1 + (int)random_below(3);
    const int from = step->verb == GET;

    for (int v = 0; v < count; v++) {
        const int segments = (int)random_length(MAX_SEGMENTS) - (random_below(20) == 0);
        const long bytes = unit * random_length(segments > 40 ? 4 : REGION / 4 / unit);
        /* On a grid of whole segments there are duplicates, but no partial overlaps. */
        const long grid = random_below(4) ? bytes : unit;
        const bool is_spread = random_below(4) == 0;
        const bool is_packed = segments * bytes <= REGION && random_below(4);
        int allocation = (int)random_below(ALLOCATIONS);

        for (int i = 0; i < segments; i++) {
            const long here = is_packed ? i * bytes : random_start(0, bytes, grid);
            const long there = random_start(0, bytes, grid);

            if (is_spread && random_below(8) == 0)
                allocation = (int)random_below(ALLOCATIONS);
            ends[v][0][i] = local + here;
            ends[v][1][i] = remote_of(allocation, step->proc) + there;
            apply(step, model_of(allocation, step->proc) + there, here, bytes);
        }
        vectors[v] = (armci_giov_t){.src_ptr_array = ends[v][from],
                                    .dst_ptr_array = ends[v][!from],
                                    .bytes = (int)bytes,
                                    .ptr_array_len = segments};
    }
    ISSUE(V, vectors, count);
    memset(ends, 0, sizeof ends);
}

static void finish(const struct step *step)
{
    const long how = random_below(5);

    if (how == 0)
        while (ARMCI_Test(step->handle) != 0)
            continue;
    else if (how == 1)
        ARMCI_WaitProc(step->proc);
    else if (how == 2)
        ARMCI_WaitAll();
    else
        ARMCI_Wait(step->handle);
}

static void take_step(int type, long unit)
{
    static void (*const kinds[])(struct step *, long) = {
        step_contiguous, step_strided, step_strided, step_vectors, step_many_in_flight};
    armci_hdl_t handle = {{0, 0}};
    struct step step = {.verb = (enum verb)random_below(3), .type = type};

    step.proc = (int)random_below(nproc);
    step.handle = random_below(2) ? &handle : NULL;
    if (random_below(3) == 0)
        ARMCI_SET_AGGREGATE_HANDLE(&handle);
    reference_fill(type, step.scale, reference_size(type));
    (random_below(16) == 0 ? step_run : kinds[random_below(COUNT_OF(kinds))])(&step, unit);
    if (step.handle != NULL)
        finish(&step);
    EXPECT_EQ(reference_compare(type, local, local_model, REGION), -1);
}

/* After a barrier, the owner's plain loads must see what the models say. */
static void compare_at_the_owners(int type)
{
    char *expected = new_array(nproc, REGION);

    ARMCI_Barrier();
    for (int allocation = 0; allocation < ALLOCATIONS; allocation++) {
        MPI_Alltoall(model_of(allocation, 0), REGION, MPI_BYTE, expected, REGION, MPI_BYTE,
                     job_world);
        EXPECT_EQ(reference_compare(type, bases[allocation][me], expected, (size_t)nproc * REGION),
                  -1);
    }
    free(expected);
}

static void run_seed(long seed)
{
    const int type = (int)(seed % ACC_TYPES);
    char *small_values = new_array(2, REGION);

    snprintf(test_context, sizeof test_context, "with seed %ld on rank %d", seed, me);
    random_seed((uint64_t)seed * 1000003 + (uint64_t)me);
    reference_fill(type, small_values, 2 * REGION);
    memset(models, 0, (size_t)ALLOCATIONS * (size_t)nproc * REGION);
    /* The last is too large for the first arena, so that two windows take part. */
    for (int allocation = 0; allocation < ALLOCATIONS; allocation++)
        bases[allocation] =
            shared_new(nproc * REGION + (allocation == ALLOCATIONS - 1 ? 4 * MIB : 0));
    for (int steps = job_rounds(400); steps > 0; steps--) {
        /* Fresh small values keep the sums exact, and spoil the source of the last step. */
        memcpy(local, small_values + 16 * random_below(REGION / 16), REGION);
        memcpy(local_model, local, REGION);
        take_step(type, (long)reference_size(type));
    }
    compare_at_the_owners(type);
    for (int allocation = 0; allocation < ALLOCATIONS; allocation++)
        shared_free(bases[allocation]);
    free(small_values);
}

int main(int argc, char **argv)
{
    const long first = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    const double seconds = argc > 2 ? strtod(argv[2], NULL) : 0;
    long seed = first;

    job_start();
    models = new_array((long)ALLOCATIONS * nproc, REGION);
    const double deadline = armci_timer() + seconds;
    for (int more = 1; more; armci_msg_igop(&more, 1, "min")) {
        run_seed(seed++);
        more = seed < first + ACC_TYPES || armci_timer() < deadline;
    }
    if (me == 0)
        printf("seeds %ld to %ld\n", first, seed - 1);
    free(models);
    return job_finish();
}
