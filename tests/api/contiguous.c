/* Contiguous transfers and single values. */
#include "job.h"
#include "reference.h"

#define SPACE (2 * MIB + 512)

static const int sizes[] = {1,  3,   4,   7,   8,   9,    16,    17,    33,
                            64, 100, 129, 256, 257, 4096, 16400, 70001, 2 * MIB + 3};

static char pattern(int rank, int size, long i)
{
    return (char)(1 + (rank * 31L + size + i * 7) % 126);
}

static long first_mismatch(const char *data, int rank, int size)
{
    for (long i = 0; i < size; i++)
        if (data[i] != pattern(rank, size, i))
            return i;
    return -1;
}

static void test_put_and_get(void **bases, int size, bool blocking)
{
    const int shift = 1 + size % 13;
    char *mine = (char *)bases[me] + shift;
    char *theirs = (char *)bases[next] + shift;
    char *local = new_array(size + 2, 1);
    armci_hdl_t handle = {{0, 0}};

    memset(mine - 1, 0, (size_t)size + 2);
    for (long i = 0; i < size; i++)
        local[1 + i] = pattern(me, size, i);
    ARMCI_Barrier();
    EXPECT_EQ(blocking ? ARMCI_Put(local + 1, theirs, size, next)
                       : ARMCI_NbPut(local + 1, theirs, size, next, &handle),
              0);
    ARMCI_Wait(&handle);
    memset(local, 0, (size_t)size + 2);
    ARMCI_Barrier();
    EXPECT_EQ(first_mismatch(mine, previous, size), -1);
    EXPECT(mine[-1] == 0 && mine[size] == 0);

    EXPECT_EQ(blocking ? ARMCI_Get(theirs, local + 1, size, next)
                       : ARMCI_NbGet(theirs, local + 1, size, next, &handle),
              0);
    ARMCI_Wait(&handle);
    EXPECT_EQ(first_mismatch(local + 1, me, size), -1);
    EXPECT(local[0] == 0 && local[size + 1] == 0);
    ARMCI_Barrier();
    free(local);
}

/* `code` is the type under our number or legacy ARMCI's. */
static void test_accumulate(void **bases, int type, int code, long elements, bool blocking)
{
    const size_t bytes = (size_t)elements * reference_size(type);
    /* Global Arrays aligns complex numbers only to their parts. */
    char *remote = (char *)bases[next] + 8;
    char *expected = new_array((long)bytes, 1);
    char *source = new_array((long)bytes, 1);
    char *seen = new_array((long)bytes, 1);
    double scale[2];
    armci_hdl_t handle = {{0, 0}};

    reference_fill(type, expected, bytes);
    reference_fill(type, source, bytes);
    reference_fill(type, scale, reference_size(type));
    ARMCI_Put(expected, remote, (int)bytes, next);
    reference_add(type, scale, source, expected, bytes);
    EXPECT_EQ(blocking ? ARMCI_Acc(code, scale, source, remote, (int)bytes, next)
                       : ARMCI_NbAcc(code, scale, source, remote, (int)bytes, next, &handle),
              0);
    memset(scale, 0x55, sizeof scale);
    ARMCI_Wait(&handle);
    memset(source, 0x55, bytes);
    ARMCI_Get(remote, seen, (int)bytes, next);
    EXPECT_EQ(reference_compare(type, seen, expected, bytes), -1);
    free(seen);
    free(source);
    free(expected);
}

#define TEST_VALUE(Name, T, value)                                      \
    do {                                                                \
        T(*remote)[3] = bases[next];                                    \
        armci_hdl_t handle = {{0, 0}};                                  \
        ARMCI_PutValue##Name(0, &(*remote)[2], next);                   \
        ARMCI_NbPutValue##Name(-(value), &(*remote)[1], next, &handle); \
        ARMCI_Wait(&handle);                                            \
        ARMCI_PutValue##Name(value, &(*remote)[0], next);               \
        EXPECT_EQ(ARMCI_GetValue##Name(&(*remote)[0], next), value);    \
        EXPECT_EQ(ARMCI_GetValue##Name(&(*remote)[1], next), -(value)); \
        EXPECT_EQ(ARMCI_GetValue##Name(&(*remote)[2], next), 0);        \
    } while (0)

static void test_values(void **bases)
{
    TEST_VALUE(Int, int, 123456789);
    TEST_VALUE(Long, long, 1L << 40);
    TEST_VALUE(Float, float, 2.5F);
    TEST_VALUE(Double, double, 1e100);
}

static void test_private_memory_of_the_caller(void)
{
    long from = 5;
    long to = 1;

    ARMCI_Put(&from, &to, sizeof to, me);
    accumulate_long(2, &to, me);
    EXPECT_EQ(fetch_and_add(3, &to, me), 7);
    ARMCI_Get(&to, &from, sizeof to, me);
    EXPECT_EQ(from, 10);
}

static void test_source_in_the_same_allocation(void **bases)
{
    long *mine = bases[me];
    long two = 2;

    ARMCI_Barrier();
    for (int i = 0; i < 100; i++)
        mine[i] = i;
    ARMCI_Put(mine, mine + 1, 99 * sizeof *mine, me);
    ARMCI_Acc(ARMCI_ACC_LNG, &two, mine, mine, 100 * sizeof *mine, me);
    for (int i = 1; i < 100; i++)
        EXPECT_EQ(mine[i], 3 * (i - 1));
}

int main(void)
{
    static const int legacy_types[ACC_TYPES] = {37, 42, 39, 38, 40, 41};
    static const long lengths[] = {1, 3, 37, 5000, 70000};

    job_start();
    void **bases = shared_new(SPACE);
    for (int i = 0; i < COUNT_OF(sizes); i++)
        test_put_and_get(bases, sizes[i], true), test_put_and_get(bases, sizes[i], false);
    for (int type = 0; type < ACC_TYPES; type++)
        for (int i = 0; i < COUNT_OF(lengths); i++) {
            test_accumulate(bases, type, type, lengths[i], i % 2 == 0);
            test_accumulate(bases, type, legacy_types[type], lengths[i], i % 2 != 0);
        }
    test_values(bases);
    test_private_memory_of_the_caller();
    test_source_in_the_same_allocation(bases);
    EXPECT_EQ(ARMCI_Put(NULL, NULL, 0, next), 0);
    shared_free(bases);
    return job_finish();
}
