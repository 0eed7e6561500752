/* Updates of the same words by every rank at once. Usage: atomics [ROUNDS] */
#include "job.h"

static int rounds;

static void test_exact_widths(void)
{
    void **bases = shared_new(3 * sizeof(long));
    int *narrow = INTS(bases[next]) + 1;
    long *wide = LONGS(bases[next]) + 2;
    int result[2] = {-1, 99};
    long value = 1L << 40;

    EXPECT_EQ(ARMCI_Rmw(ARMCI_FETCH_AND_ADD, result, narrow, -3, next), 0);
    EXPECT(result[0] == 0 && result[1] == 99);
    result[0] = 8;
    ARMCI_Rmw(ARMCI_SWAP, result, narrow, 1234, next);
    EXPECT(result[0] == -3 && result[1] == 99);
    ARMCI_Rmw(ARMCI_SWAP_LONG, &value, wide, 1234, next);
    EXPECT_EQ(value, 0);
    EXPECT_EQ(fetch_and_add(-1, wide, next), 1L << 40);

    /* Legacy ARMCI's numbers for the same four. */
    ARMCI_Rmw(12, result, narrow, 2, next);
    EXPECT_EQ(result[0], 8);
    ARMCI_Rmw(10, result, narrow, 0, next);
    EXPECT_EQ(result[0], 10);
    ARMCI_Rmw(13, &value, wide, 2, next);
    EXPECT_EQ(value, (1L << 40) - 1);
    ARMCI_Rmw(11, &value, wide, 0, next);
    EXPECT_EQ(value, (1L << 40) + 1);
    ARMCI_Barrier();
    EXPECT(INTS(bases[me])[0] == 0 && INTS(bases[me])[1] == 8 && INTS(bases[me])[2] == 0);
    shared_free(bases);
}

static void test_counter_gives_each_number_once(void)
{
    void **bases = shared_new(me == nproc - 1 ? sizeof(long) : 0);
    int *drawn = new_array((long)rounds * nproc, sizeof *drawn);

    for (int round = 0; round < rounds; round++) {
        const long number = fetch_and_add(1, bases[nproc - 1], nproc - 1);

        EXPECT(number >= 0 && number < (long)rounds * nproc);
        drawn[number]++;
    }
    armci_msg_igop(drawn, rounds * nproc, "+");
    for (int number = 0; number < rounds * nproc; number++)
        EXPECT_EQ(drawn[number], 1);
    free(drawn);
    shared_free(bases);
}

/* Four ways of adding 1 to the same words, which lie on both sides of a stripe boundary. */
static void test_mixed_updates(int repeats)
{
    enum { WORDS = 8, FIRST = 64 * KIB / sizeof(long) - WORDS / 2 };
    void **bases = shared_new(128 * KIB);
    long ones[WORDS] = {1, 1, 1, 1, 1, 1, 1, 1};
    long *words = LONGS(bases[0]) + FIRST;
    void *sources[WORDS];
    void *targets[WORDS];

    for (int i = 0; i < WORDS; i++) {
        sources[i] = ones;
        targets[i] = words + (i * 3) % WORDS;
    }
    for (int round = me; round < me + repeats; round++)
        if (round % 4 == 0)
            ARMCI_Acc(ARMCI_ACC_LNG, ones, ones, words, sizeof ones, 0);
        else if (round % 4 == 1)
            for (int odd = 0; odd < 2; odd++)
                ARMCI_AccS(ARMCI_ACC_LNG, ones, ones, (int[]){8}, words + odd, (int[]){16},
                           (int[]){8, WORDS / 2}, 1, 0);
        else if (round % 4 == 2)
            ARMCI_AccV(ARMCI_ACC_LNG, ones,
                       &(armci_giov_t){.src_ptr_array = sources,
                                       .dst_ptr_array = targets,
                                       .bytes = 8,
                                       .ptr_array_len = WORDS},
                       1, 0);
        else
            for (int i = 0; i < WORDS; i++)
                fetch_and_add(1, words + i, 0);
    ARMCI_Barrier();
    for (int i = 0; i < WORDS; i++)
        EXPECT_EQ(ARMCI_GetValueLong(words + i, 0), (long)repeats * nproc);
    shared_free(bases);
}

/* A complex number that straddles two stripes, against plain doubles on its second half. */
static void test_straddling_element(int repeats)
{
    void **bases = shared_new(128 * KIB);
    double *boundary = DOUBLES(bases[0]) + 64 * KIB / sizeof(double);
    double imaginary_unit[] = {0, 1};
    double one[] = {1, 0};

    for (int round = me; round < me + repeats; round++)
        if (round % 2 == 0)
            ARMCI_Acc(ARMCI_ACC_DCP, imaginary_unit, one, boundary - 1, sizeof one, 0);
        else
            ARMCI_Acc(ARMCI_ACC_DBL, one, one, boundary, sizeof one[0], 0);
    ARMCI_Barrier();
    EXPECT_EQ(ARMCI_GetValueDouble(boundary, 0), (long)repeats * nproc);
    EXPECT_EQ(ARMCI_GetValueDouble(boundary - 1, 0), 0);
    shared_free(bases);
}

static void test_lock_made_of_swaps(int repeats)
{
    void **bases = shared_new(2 * sizeof(long));
    long *lock = bases[0];
    long *guarded = lock + 1;

    for (int round = 0; round < repeats; round++) {
        long token = 1;

        while (token != 0)
            ARMCI_Rmw(ARMCI_SWAP_LONG, &token, lock, 0, 0);
        ARMCI_PutValueLong(ARMCI_GetValueLong(guarded, 0) + 1, guarded, 0);
        ARMCI_Rmw(ARMCI_SWAP_LONG, &token, lock, 0, 0);
        EXPECT_EQ(token, 1);
    }
    ARMCI_Barrier();
    EXPECT_EQ(ARMCI_GetValueLong(guarded, 0), (long)repeats * nproc);
    shared_free(bases);
}

static void test_compare_and_swap(int repeats)
{
    void **bases = shared_new(4 * sizeof(long));
    int *narrow = INTS(bases[next]) + 1;
    long *wide = LONGS(bases[next]) + 2;
    long *counter = LONGS(bases[0]) + 3;

    EXPECT_EQ(ARMCIX_Compare_swap_int(narrow, 1, 5, next), 0);
    EXPECT_EQ(ARMCIX_Compare_swap_int(narrow, 0, -7, next), 0);
    EXPECT_EQ(ARMCIX_Compare_swap_int(narrow, -7, 9, next), -7);
    ARMCI_PutValueLong(1L << 40, wide, next);
    EXPECT_EQ(ARMCIX_Compare_swap_long(wide, 0, 3, next), 1L << 40);
    EXPECT_EQ(ARMCIX_Compare_swap_long(wide, 1L << 40, -(1L << 41), next), 1L << 40);
    for (long added = 0, expected = 0; added < repeats;) {
        const long found = ARMCIX_Compare_swap_long(counter, expected, expected + 1, 0);

        added += found == expected;
        expected = found + (found == expected);
    }
    ARMCI_Barrier();
    EXPECT(INTS(bases[me])[0] == 0 && INTS(bases[me])[1] == 9 && INTS(bases[me])[2] == 0);
    EXPECT_EQ(LONGS(bases[me])[2], -(1L << 41));
    EXPECT_EQ(ARMCI_GetValueLong(counter, 0), (long)repeats * nproc);
    shared_free(bases);
}

/* Each step is 2^33, so an operand that was cut to 32 bits would add nothing. */
static void test_nonblocking_fetch_and_add(int repeats)
{
    enum { AT_ONCE = 4, SHIFT = 33 };
    void **bases = shared_new(sizeof(long));
    const long total = (long)repeats * AT_ONCE * nproc;
    int *drawn = new_array(total, sizeof *drawn);

    for (int round = 0; round < repeats; round++) {
        armci_hdl_t handle = {{0, 0}};
        long old[AT_ONCE] = {-1, -1, -1, -1};

        if (round % 2 == 0)
            ARMCI_SET_AGGREGATE_HANDLE(&handle);
        for (int i = 0; i < AT_ONCE; i++)
            ARMCIX_NbFetch_add_long(&old[i], bases[0], 1L << SHIFT, 0, round % 3 ? &handle : NULL);
        while (round % 3 == 1 && ARMCI_Test(&handle) != 0)
            continue;
        EXPECT_EQ(round % 3 ? ARMCI_Wait(&handle) : ARMCI_WaitProc(0), 0);
        for (int i = 0; i < AT_ONCE; i++) {
            EXPECT(old[i] >= 0 && old[i] >> SHIFT < total);
            drawn[old[i] >> SHIFT]++;
            EXPECT(i > 0 || fetch_and_add(0, bases[0], 0) > old[AT_ONCE - 1]);
        }
    }
    armci_msg_igop(drawn, (int)total, "+");
    for (long number = 0; number < total; number++)
        EXPECT_EQ(drawn[number], 1);
    free(drawn);
    shared_free(bases);
}

/* A token goes round the ring while each rank watches only its own memory. */
static void test_polling_own_memory(void)
{
    void **bases = shared_new(sizeof(long));

    for (long lap = 1; lap <= 4; lap++) {
        long seen = 0;

        if (me == 0)
            accumulate_long(1, bases[next], next), ARMCI_Fence(next);
        while (seen != lap)
            seen = lap % 2 ? ARMCI_GetValueLong(bases[me], me) : fetch_and_add(0, bases[me], me);
        if (me != 0)
            accumulate_long(1, bases[next], next), ARMCI_Fence(next);
    }
    EXPECT_EQ(*LONGS(bases[me]), 4);
    shared_free(bases);
}

int main(int argc, char **argv)
{
    job_start();
    rounds = job_rounds(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1000);
    /* Processor updates collide only if there are very many. */
    const int repeats = strcmp(ARMCIX_Window_kind(), "shared") == 0 ? 200 * rounds : rounds;

    test_exact_widths();
    test_counter_gives_each_number_once();
    test_mixed_updates(repeats);
    test_straddling_element(repeats);
    test_lock_made_of_swaps(rounds / 5);
    test_compare_and_swap(rounds / 10);
    test_nonblocking_fetch_and_add(rounds / 10);
    test_polling_own_memory();
    return job_finish();
}
