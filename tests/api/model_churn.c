/* Groups, allocations and mutex sets come and go at random, and every live one is compared with a
 * model after each change: a write that strays shows in an array that nobody touched.
 *
 * Usage: model_churn [FIRST-SEED [SEEDS]]. All ranks draw the same numbers.
 */
#include "job.h"

#define GROUPS 5 /* the first is the world */
#define ARRAYS 8
#define MAX_RANKS 4096

/* The longs that are modelled in a part, spread evenly from its first to its last. */
#define CELLS 8

struct group {
    ARMCI_Group handle;
    int members[MAX_RANKS];
    int size; /* 0 for a free slot */
    int rank; /* the caller's, or -1 */
    bool is_freed;
    int arrays;
};

/* An allocation, or else a mutex set with one mutex on each member. */
struct array {
    struct group *group; /* NULL for a free slot */
    bool is_mutex_set;
    armcix_mutex_hdl_t mutexes;
    void *bases[MAX_RANKS];
    long longs[MAX_RANKS];
    long model[MAX_RANKS][CELLS];
};

static struct group groups[GROUPS];
static struct array arrays[ARRAYS];

/* The members of the last group. */
static int order[MAX_RANKS], size;

static long *cell_of(const struct array *array, int member, int cell)
{
    return LONGS(array->bases[member]) + (array->longs[member] - 1) * cell / (CELLS - 1);
}

/* Half of the groups have the members of the last, as the groups of a loop do. */
static void create_group(struct group *group)
{
    if (size == 0 || random_below(2)) {
        for (int i = 0; i < nproc; i++) {
            const long other = random_below(i + 1);

            order[i] = order[other];
            order[other] = i;
        }
        size = random_below(2) ? nproc : 1 + (int)random_below(nproc);
    }
    *group = (struct group){.size = size, .rank = -1};
    memcpy(group->members, order, sizeof order);
    for (int member = 0; member < size; member++)
        group->rank = order[member] == me ? member : group->rank;
    if (group->rank >= 0)
        ARMCI_Group_create(size, group->members, &group->handle);
}

static void free_group(struct group *group)
{
    if (group->rank >= 0)
        ARMCI_Group_free(&group->handle);
    group->is_freed = true;
    if (group->arrays == 0)
        group->size = 0;
}

/* Nothing, part of a page, part of a pool, a new pool, and a window of its own. */
static long random_longs(long size_class)
{
    const long least[] = {0, CELLS, 8 * KIB, 100 * KIB, MIB + KIB};

    return least[size_class] + random_below(least[size_class] / 8 + 1);
}

static void create_array(struct array *array, struct group *group)
{
    const long size_class = random_below(5);
    const bool is_even = random_below(2);

    *array = (struct array){.group = group, .is_mutex_set = random_below(6) == 0};
    group->arrays++;
    for (int member = 0; member < group->size && !array->is_mutex_set; member++)
        array->longs[member] = member == 0 ? random_longs(size_class)
                               : is_even   ? array->longs[0]
                                           : random_longs(random_below(size_class + 1));
    if (group->rank < 0)
        return;
    if (array->is_mutex_set) {
        EXPECT((array->mutexes = ARMCIX_Create_mutexes_hdl(1, &group->handle)) != NULL);
        return;
    }
    EXPECT_EQ(ARMCI_Malloc_group(array->bases, 8 * array->longs[group->rank], &group->handle), 0);
    for (int cell = 0; cell < CELLS && array->longs[group->rank] > 0; cell++)
        *cell_of(array, group->rank, cell) = 0;
    /* From here on, every member uses the addresses that the owners send. */
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, array->bases, sizeof(void *), MPI_BYTE,
                  group->handle.comm);
}

static void free_array(struct array *array)
{
    struct group *group = array->group;

    if (group->rank >= 0 && array->is_mutex_set)
        EXPECT_EQ(ARMCIX_Destroy_mutexes_hdl(array->mutexes), 0);
    else if (group->rank >= 0)
        EXPECT_EQ(ARMCI_Free_group(array->bases[group->rank], &group->handle), 0);
    array->group = NULL;
    if (--group->arrays == 0 && group->is_freed)
        group->size = 0;
}

static void change_something(void)
{
    struct group *group = &groups[random_below(GROUPS)];
    struct array *array = &arrays[random_below(ARRAYS)];

    if (group->size == 0)
        create_group(group);
    else if (group != groups && !group->is_freed && random_below(group->arrays > 0 ? 6 : 2) == 0)
        free_group(group);
    else if (array->group != NULL)
        free_array(array);
    else if (!group->is_freed)
        create_array(array, group);
}

/* Every member adds to one cell of each member, one member puts, and each tries its mutexes. */
static void write_to(struct array *array)
{
    const struct group *group = array->group;

    for (int member = 0; member < group->size; member++) {
        const int proc = group->members[member];
        const int cell = (int)random_below(CELLS - 1);
        const long value = 1 + random_below(1000);
        const bool is_putter = random_below(group->size) == group->rank;

        if (array->is_mutex_set && group->rank >= 0) {
            ARMCIX_Lock_hdl(array->mutexes, 0, proc);
            EXPECT_EQ(ARMCIX_Trylock_hdl(array->mutexes, 0, proc), 1);
            ARMCIX_Unlock_hdl(array->mutexes, 0, proc);
        }
        if (array->longs[member] == 0 || group->rank < 0)
            continue;
        accumulate_long(value, cell_of(array, member, cell), proc);
        array->model[member][cell] += value * group->size;
        if (is_putter)
            ARMCI_PutValueLong(value, cell_of(array, member, cell + 1), proc);
        array->model[member][cell + 1] = value;
    }
}

static void compare_own_parts(void)
{
    for (const struct array *array = arrays; array < arrays + ARRAYS; array++) {
        const int rank = array->group != NULL ? array->group->rank : -1;

        for (int cell = 0; cell < CELLS && rank >= 0 && array->longs[rank] > 0; cell++)
            EXPECT_EQ(*cell_of(array, rank, cell), array->model[rank][cell]);
    }
}

static void run_seed(long seed)
{
    snprintf(test_context, sizeof test_context, "with seed %ld on rank %d", seed, me);
    random_seed((uint64_t)seed);
    size = 0;
    for (int step = 0; step < 60; step++) {
        change_something();
        /* Runs of changes with no barrier between them let the ranks drift apart. */
        if (random_below(3) != 0)
            continue;
        ARMCI_Barrier();
        for (struct array *array = arrays; array < arrays + ARRAYS; array++)
            if (array->group != NULL && random_below(2))
                write_to(array);
        ARMCI_Barrier();
        compare_own_parts();
    }
    for (struct array *array = arrays; array < arrays + ARRAYS; array++)
        if (array->group != NULL)
            free_array(array);
    for (struct group *group = groups + 1; group < groups + GROUPS; group++)
        if (group->size > 0)
            free_group(group);
}

int main(int argc, char **argv)
{
    const long first = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    const long seeds = argc > 2 ? strtol(argv[2], NULL, 10) : 3;

    job_start();
    EXPECT(nproc <= MAX_RANKS);
    groups[0] = (struct group){.size = nproc, .rank = me};
    ARMCI_Group_get_world(&groups[0].handle);
    for (int rank = 0; rank < nproc; rank++)
        groups[0].members[rank] = rank;
    for (long seed = first; seed < first + seeds; seed++)
        run_seed(seed);
    if (me == 0)
        printf("seeds %ld to %ld\n", first, first + seeds - 1);
    return job_finish();
}
