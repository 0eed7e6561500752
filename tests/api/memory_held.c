/* The memory that allocations hold: 1.25 times what is alive, in whole pages, plus 16 MiB a rank.
 */
#include "job.h"

#include <unistd.h>

enum { SLOTS = 1000 };

static struct slot {
    void **bases;
    long *sizes; /* by rank */
} slots[SLOTS];

static long alive; /* on all ranks together */
static long baseline;

/* The longest sequences take several seconds, so only "make check-full" runs all of each. */
static int steps(int in_full)
{
    return getenv("TEST_FULL") != NULL ? in_full : (in_full + 3) / 4;
}

static long proportional_set_size(void)
{
    FILE *file = fopen("/proc/self/smaps", "r");
    char line[512];
    long kib = 0;

    EXPECT(file != NULL);
    while (fgets(line, sizeof line, file) != NULL)
        if (strncmp(line, "Pss:", 4) == 0)
            kib += strtol(line + 4, NULL, 10);
    fclose(file);
    return kib * KIB;
}

static void expect_within_bound(bool asks_kernel)
{
    const long bound = alive + alive / 4 + 16 * MIB * nproc;
    long held[] = {(long)ARMCIX_Counter("arena_bytes"), 0};

    if (asks_kernel && !job_skips_measuring("the kernel's figures")) {
        ARMCI_Barrier();
        held[1] = proportional_set_size() - baseline;
    }
    armci_msg_lgop(held, 2, "+");
    snprintf(test_context, sizeof test_context, "%ld alive, %ld counted, %ld by the kernel", alive,
             held[0], held[1]);
    EXPECT(held[0] <= bound && held[1] <= bound);
}

static long pages_of(const struct slot *slot)
{
    const long page = sysconf(_SC_PAGESIZE);
    long bytes = 0;

    for (int rank = 0; rank < nproc; rank++)
        bytes += (slot->sizes[rank] + page - 1) / page * page;
    return bytes;
}

static char mark_of(const struct slot *slot, int rank)
{
    return (char)(1 + (slot - slots + rank) % 100);
}

/* Rank i asks for size_of(i, bytes). */
static void make(struct slot *slot, long (*size_of)(int rank, long bytes), long bytes)
{
    slot->bases = new_array(nproc, sizeof *slot->bases);
    slot->sizes = new_array(nproc, sizeof *slot->sizes);
    for (int rank = 0; rank < nproc; rank++)
        slot->sizes[rank] = size_of(rank, bytes);
    EXPECT_EQ(ARMCI_Malloc(slot->bases, slot->sizes[me]), 0);
    if (slot->sizes[me] > 0)
        memset(slot->bases[me], mark_of(slot, me), (size_t)slot->sizes[me]);
    alive += pages_of(slot);
}

/* Neither another allocation nor a release of pages may have touched the data. */
static void check_and_free(struct slot *slot)
{
    const char *mine = slot->bases[me];
    const long size = slot->sizes[me];
    char last = 0;

    EXPECT(size == 0 ||
           (mine[0] == mark_of(slot, me) && memcmp(mine, mine + 1, (size_t)size - 1) == 0));
    if (slot->sizes[next] > 0) {
        ARMCI_Get((char *)slot->bases[next] + slot->sizes[next] - 1, &last, 1, next);
        EXPECT_EQ(last, mark_of(slot, next));
    }
    alive -= pages_of(slot);
    shared_free(slot->bases);
    free(slot->sizes);
    slot->bases = NULL;
}

static void free_all(void)
{
    for (int i = 0; i < SLOTS; i++)
        if (slots[i].bases != NULL)
            check_and_free(&slots[i]);
}

static long even(int rank, long bytes)
{
    (void)rank;
    return bytes;
}

static long on_last_rank(int rank, long bytes)
{
    return rank == nproc - 1 ? bytes : 0;
}

static long on_ranks_in_rotation(int rank, long bytes)
{
    static int calls;

    return calls++ / nproc % nproc == rank ? bytes : 0;
}

/* All ranks draw the same numbers. */
static long uneven(int rank, long bytes)
{
    (void)rank;
    return random_below(4) == 0 ? 0 : 1 + random_below(bytes);
}

static long nearly_even(int rank, long bytes)
{
    (void)rank;
    return bytes - random_below(bytes / 8 + 1);
}

static void make_at_random(struct slot *slot)
{
    static long (*const shapes[])(int, long) = {even, uneven, nearly_even, on_last_rank};
    const long bytes = 1 + random_below(1L << (random_below(40) > 0 ? random_below(21) : 24));

    make(slot, shapes[random_below(COUNT_OF(shapes))], bytes);
}

/* While nothing is freed, the bound holds across nodes too, with few windows. */
static void test_growth(long (*size_of)(int, long), long bytes, long step, int count)
{
    ARMCI_Init();
    for (int i = 0; i < count; i++) {
        if (size_of != NULL)
            make(&slots[i], size_of, bytes + i * step);
        else
            make_at_random(&slots[i]);
        expect_within_bound(i == count - 1);
    }
    EXPECT(ARMCIX_Counter("arenas") <= 25);
    free_all();
    ARMCI_Finalize();
}

static void test_large_temporaries(void)
{
    for (int i = 0; i < steps(8); i++) {
        make(&slots[8], even, 30 * MIB);
        make(&slots[9], even, 8 * MIB);
        make(&slots[i], even, 3 * MIB);
        expect_within_bound(false);
        check_and_free(&slots[8]);
        check_and_free(&slots[9]);
        expect_within_bound(i == steps(8) - 1);
    }
    free_all();
}

/* Phases of filling up and of dying out leave a few survivors scattered over many pools. */
static void test_random_lifetimes(bool holds_bound)
{
    const int used = steps(600);
    const int phase = 2 * used;

    for (int step = 0; step < (holds_bound ? 4 * phase : job_rounds(2 * phase)); step++) {
        struct slot *slot = &slots[random_below(used)];
        const bool is_filling = step / phase % 2 == 0;

        if ((slot->bases == NULL) != is_filling && random_below(8) > 0)
            continue;
        if (slot->bases == NULL)
            make_at_random(slot);
        else
            check_and_free(slot);
        if (holds_bound)
            expect_within_bound(step % (phase / 2) == 0);
        else
            ARMCI_Barrier();
    }
    free_all();
}

static void test_scattered_survivors(void)
{
    for (int i = 0; i < 1000; i++)
        make(&slots[i], even, i % 2 == 0 ? 4 * KIB : 100 * KIB);
    ARMCI_Barrier();
    for (int i = 1; i < 1000; i += 2)
        check_and_free(&slots[i]);
    expect_within_bound(true);
    free_all();
}

static void test_uneven_survivors(void)
{
    for (int i = 0; i < 160; i++)
        make(&slots[i], uneven, MIB);
    ARMCI_Barrier();
    for (int i = 0; i < 160; i++)
        if (i % 4 != 0)
            check_and_free(&slots[i]);
    expect_within_bound(true);
    free_all();
}

/* The 16 MiB are for the process, not for each of its groups. */
static void test_many_groups(void)
{
    ARMCI_Group world;
    ARMCI_Group groups[8];
    void **bases = new_array(nproc, sizeof *bases);

    ARMCI_Group_get_world(&world);
    for (int round = 0; round < 2 * COUNT_OF(groups); round++) {
        ARMCI_Group *group = &groups[round % COUNT_OF(groups)];

        if (round < COUNT_OF(groups))
            ARMCIX_Group_dup(&world, group);
        EXPECT_EQ(ARMCI_Malloc_group(bases, 5 * MIB, group), 0);
        ARMCI_Free_group(bases[me], group);
        expect_within_bound(round == COUNT_OF(groups));
    }
    for (int i = 0; i < COUNT_OF(groups); i++)
        ARMCI_Group_free(&groups[i]);
    free(bases);
}

int main(int argc, char **argv)
{
    job_start();
    random_seed(argc > 1 ? strtoul(argv[1], NULL, 10) : 10);
    /* MPI takes its own buffers when it is first used. */
    ARMCI_Finalize();
    baseline = proportional_set_size();

    test_growth(on_last_rank, MIB, 0, 100);
    test_growth(on_ranks_in_rotation, MIB, 0, 60);
    test_growth(even, 1400 * KIB, 100 * KIB, 24);
    test_growth(even, 32 * MIB, 0, steps(3));
    test_growth(NULL, 0, 0, steps(200));

    ARMCI_Init();
    const char *kind = ARMCIX_Window_kind();
    const bool has_rma = strstr(kind, "allocate") != NULL || strstr(kind, "create") != NULL;
    const bool is_pinned = job_skips(job_has_network_card() && has_rma, "survivors",
                                     "a network card pins whole pools");

    test_large_temporaries();
    test_many_groups();
    if (!is_pinned) {
        test_scattered_survivors();
        test_uneven_survivors();
    }
    test_random_lifetimes(!is_pinned);
    return job_finish();
}
