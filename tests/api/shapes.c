/* Strided and vector cases that the random model does not reach, and the local strided calls. */
#include "job.h"

static void test_empty_transfers(void **bases)
{
    long value = 7;
    int stride[] = {8, 8};
    armci_giov_t empty[] = {
        {.src_ptr_array = NULL, .dst_ptr_array = NULL, .bytes = 8, .ptr_array_len = 0},
        {.src_ptr_array = NULL, .dst_ptr_array = NULL, .bytes = 0, .ptr_array_len = 5}};

    ARMCI_PutS(&value, stride, bases[next], stride, (int[]){8, 0, 3}, 2, next);
    ARMCI_PutS(NULL, stride, NULL, stride, (int[]){0, 4}, 1, next);
    EXPECT_EQ(ARMCI_PutV(empty, 2, next), 0);
    EXPECT_EQ(ARMCI_GetV(NULL, 0, next), 0);
    EXPECT_EQ(ARMCI_GetValueLong(bases[next], next), 0);
    ARMCI_AccS(ARMCI_ACC_LNG, &value, &value, NULL, bases[next], NULL, (int[]){8}, 0, next);
    EXPECT_EQ(ARMCI_GetValueLong(bases[next], next), 49);
}

/* The lower level has the longer stride, yet no two blocks overlap. */
static void test_transposition(void **bases)
{
    enum { N = 20 };
    double matrix[N][N];
    double seen[N][N];
    int by_rows[] = {8, N * 8};
    int by_columns[] = {N * 8, 8};
    int count[] = {8, N, N};

    for (int i = 0; i < N * N; i++)
        matrix[i / N][i % N] = i;
    ARMCI_PutS(matrix, by_rows, bases[next], by_columns, count, 2, next);
    ARMCI_Get(bases[next], seen, sizeof seen, next);
    for (int i = 0; i < N * N; i++)
        EXPECT_EQ(seen[i % N][i / N], i);
    ARMCI_GetS(bases[next], by_rows, seen, by_columns, count, 2, next);
    EXPECT(memcmp((char *)seen, (char *)matrix, sizeof seen) == 0);
}

/* Long enough to be staged and sent in several pieces. */
static void test_large_patch(void **bases, int row, int rows, int planes)
{
    const long total = (long)row * rows * planes;
    int local_stride[] = {(row + 1) * 8, (row + 1) * 8 * rows};
    int remote_stride[] = {(row + 3) * 8, (row + 3) * 8 * (rows + 1)};
    int packed_stride[] = {row * 8, row * 8 * rows};
    int count[] = {row * 8, rows, planes};
    double *source = new_array((row + 1L) * rows * planes, sizeof *source);
    double *seen = new_array(total, sizeof *seen);
    double scale = 2;
    long wrong = 0;

    for (long i = 0; i < total; i++)
        source[i + i / row] = (double)i;
    ARMCI_PutS(source, local_stride, bases[next], remote_stride, count, 2, next);
    ARMCI_AccS(ARMCI_ACC_DBL, &scale, source, local_stride, bases[next], remote_stride, count, 2,
               next);
    ARMCI_GetS(bases[next], remote_stride, seen, packed_stride, count, 2, next);
    for (long i = 0; i < total; i++)
        wrong += seen[i] != 3.0 * (double)i;
    EXPECT_EQ(wrong, 0);
    free(seen);
    free(source);
}

/* Far more segments than are sorted at once, each address coming up three times. */
static void test_long_scatter(void **bases)
{
    enum { CELLS = 5000, SEGMENTS = 3 * CELLS };
    long *values = new_array(SEGMENTS, sizeof *values);
    void **local = new_array(SEGMENTS, sizeof *local);
    void **remote = new_array(SEGMENTS, sizeof *remote);
    armci_giov_t write = {.src_ptr_array = local,
                          .dst_ptr_array = remote,
                          .bytes = sizeof(long),
                          .ptr_array_len = SEGMENTS};
    armci_giov_t read = {.src_ptr_array = remote,
                         .dst_ptr_array = local,
                         .bytes = sizeof(long),
                         .ptr_array_len = SEGMENTS};
    long one = 1;

    for (long i = 0; i < SEGMENTS; i++) {
        values[i] = i;
        local[i] = &values[i];
        remote[i] = LONGS(bases[next]) + i * 7919 % CELLS * 80;
    }
    ARMCI_PutV(&write, 1, next);
    ARMCI_AccV(ARMCI_ACC_LNG, &one, &write, 1, next);
    ARMCI_GetV(&read, 1, next);
    for (long i = 0; i < SEGMENTS; i++)
        EXPECT_EQ(values[i], (i % CELLS + 2L * CELLS) + (3 * (i % CELLS) + 3L * CELLS));
    free(remote);
    free(local);
    free(values);
}

static void test_vector_on_private_and_allocated_memory(void **bases)
{
    long terms[] = {1, 2, 4};
    long private_cell = 10;
    long one = 1;

    ARMCI_Barrier();
    *LONGS(bases[me]) = 20;
    armci_giov_t vector = {.src_ptr_array = (void *[]){&terms[0], &terms[1], &terms[2]},
                           .dst_ptr_array = (void *[]){&private_cell, bases[me], &private_cell},
                           .bytes = sizeof(long),
                           .ptr_array_len = 3};
    ARMCI_AccV(ARMCI_ACC_LNG, &one, &vector, 1, me);
    EXPECT_EQ(private_cell, 15);
    EXPECT_EQ(*LONGS(bases[me]), 22);
}

static void test_local_calls(void)
{
    char array[] = "ab.cd...ef.gh...";
    char packed[9] = "";
    int stride[] = {3, 8};
    int count[] = {2, 2, 2};
    static const int offsets[] = {0, 3, 8, 11};
    stride_info_t it;
    int seen = 0;

    armci_write_strided(array, 2, stride, count, packed);
    EXPECT(strcmp(packed, "abcdefgh") == 0);
    ARMCI_Copy("12345678", packed, 8);
    armci_read_strided(array, 2, stride, count, packed);
    EXPECT(strcmp(array, "12.34...56.78...") == 0);

    armci_stride_info_init(&it, array, 2, stride, count);
    EXPECT_EQ(armci_stride_info_size(&it), 4);
    for (; seen < 4 && armci_stride_info_has_more(&it); armci_stride_info_next(&it), seen++) {
        EXPECT_EQ(armci_stride_info_pos(&it), seen);
        EXPECT_EQ(armci_stride_info_seg_size(&it), 2);
        EXPECT_EQ(armci_stride_info_seg_off(&it), offsets[seen]);
        EXPECT(armci_stride_info_seg_ptr(&it) == array + offsets[seen]);
    }
    EXPECT(seen == 4 && !armci_stride_info_has_more(&it));
    armci_stride_info_destroy(&it);
}

int main(void)
{
    job_start();
    void **bases = shared_new(8 * MIB);
    test_empty_transfers(bases);
    test_transposition(bases);
    test_large_patch(bases, 100, 70, 50);
    test_large_patch(bases, 3, 30000, 2);
    test_large_patch(bases, 140000, 2, 2);
    test_long_scatter(bases);
    test_vector_on_private_and_allocated_memory(bases);
    test_local_calls();
    shared_free(bases);
    return job_finish();
}
