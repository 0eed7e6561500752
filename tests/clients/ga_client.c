/* A Global Arrays program that checks its answers. It is linked against a prebuilt GA. */
#include "expect.h"

#include <armcix.h>
#include <ga.h>
#include <macdecls.h>

enum { N = 48, TILE = 8, TILES = N / TILE };

static int me, nproc;
static double whole[N][N];
static int origin[] = {0, 0}, corner[] = {N - 1, N - 1}, leading[] = {N};
static double one = 1;

static double pattern(int i, int j)
{
    return (i * 7 + j * 3) % 11 - 5;
}

static int create(int group)
{
    const int array = NGA_Create_config(C_DBL, 2, (int[]){N, N}, "array", NULL, group);

    EXPECT(array != 0);
    GA_Zero(array);
    return array;
}

static int create_with_pattern(void)
{
    const int array = create(GA_Pgroup_get_world());

    for (int i = 0; i < N * N; i++)
        whole[i / N][i % N] = pattern(i / N, i % N);
    if (me == nproc - 1)
        NGA_Put(array, origin, corner, whole, leading);
    GA_Sync();
    return array;
}

static void expect_multiple_of_pattern(int array, double factor)
{
    NGA_Get(array, origin, corner, whole, leading);
    for (int i = 0; i < N * N; i++)
        EXPECT_EQ(whole[i / N][i % N], factor * pattern(i / N, i % N));
}

static void test_task_loop(int source)
{
    enum { PASSES = 3 };
    const int counter = NGA_Create(C_LONG, 1, (int[]){1}, "counter", NULL);
    const int result = create(GA_Pgroup_get_world());
    double tile[TILE * TILE];

    GA_Zero(counter);
    for (int task; (task = (int)NGA_Read_inc(counter, origin, 1)) < PASSES * TILES * TILES;) {
        int low[] = {task / TILES % TILES * TILE, task % TILES * TILE};
        int high[] = {low[0] + TILE - 1, low[1] + TILE - 1};

        NGA_Get(source, low, high, tile, (int[]){TILE});
        for (int i = 0; i < TILE * TILE; i++)
            tile[i] *= 2;
        NGA_Acc(result, low, high, tile, (int[]){TILE}, &one);
    }
    GA_Sync();
    expect_multiple_of_pattern(result, 2 * PASSES);
    GA_Destroy(result);
    GA_Destroy(counter);
}

/* The middle of the array belongs to every owner. */
static void test_patch_across_owners(void)
{
    const int array = create_with_pattern();
    int low[] = {5, 7};
    int high[] = {N - 9, N - 4};
    ga_nbhdl_t handle;

    NGA_NbAcc(array, low, high, &whole[5][7], leading, &one, &handle);
    NGA_NbWait(&handle);
    GA_Sync();
    NGA_NbGet(array, origin, corner, whole, leading, &handle);
    NGA_NbWait(&handle);
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            const bool inside = i >= low[0] && i <= high[0] && j >= low[1] && j <= high[1];

            EXPECT_EQ(whole[i][j], pattern(i, j) * (inside ? 1 + nproc : 1));
        }
    GA_Destroy(array);
}

static void test_scatter_and_gather(void)
{
    enum { POINTS = 3 * N };
    const int array = create(GA_Pgroup_get_world());
    int points[POINTS][2];
    int *subscripts[POINTS];
    double values[POINTS];

    for (int k = 0; k < POINTS; k++) {
        points[k][0] = k * 5 % N;
        points[k][1] = k * 11 % N;
        subscripts[k] = points[k];
        values[k] = k % N;
    }
    NGA_Scatter(array, values, subscripts, POINTS);
    GA_Sync();
    NGA_Scatter_acc(array, values, subscripts, POINTS, &one);
    GA_Sync();
    NGA_Gather(array, values, subscripts, POINTS);
    for (int k = 0; k < POINTS; k++)
        EXPECT_EQ(values[k], k % N * (1 + 3 * nproc));
    GA_Destroy(array);
}

static void test_process_groups(void)
{
    int *members = new_array(nproc, sizeof *members);
    int count = 0;

    for (int rank = me % 2; rank < nproc; rank += 2)
        members[count++] = rank;
    const int group = GA_Pgroup_create(members, count);
    const int array = create(group);
    for (int i = 0; i < N * N; i++)
        whole[i / N][i % N] = pattern(i / N, i % N);
    NGA_Acc(array, origin, corner, whole, leading, &one);
    GA_Pgroup_sync(group);
    expect_multiple_of_pattern(array, count);
    GA_Destroy(array);
    GA_Pgroup_destroy(group);
    free(members);
}

/* Each group has an array of its own value, and must not see the other group's. */
static void test_norms_in_default_group(void)
{
    int *members = new_array(nproc, sizeof *members);
    double value = me % 2 ? 9 : 7;
    double found[3];
    int index[2];
    int count = 0;

    for (int rank = me % 2; rank < nproc; rank += 2)
        members[count++] = rank;
    const int group = GA_Pgroup_create(members, count);

    GA_Pgroup_set_default(group);
    const int array = create(group);

    GA_Fill(array, &value);
    NGA_Select_elem(array, "max", &found[0], index);
    GA_Norm1(array, &found[1]);
    GA_Norm_infinity(array, &found[2]);
    EXPECT(found[0] == value && found[1] == value * N * N && found[2] == value);
    GA_Destroy(array);
    GA_Pgroup_set_default(GA_Pgroup_get_world());
    GA_Pgroup_destroy(group);
    free(members);
}

/* NWChem's restart of molecular dynamics has no GA_Sync between its puts and its gets. */
static void test_broadcast_completes_puts(void)
{
    const int array = create(GA_Pgroup_get_world());
    int low[2];
    int high[2];

    for (int round = 1; round <= 20; round++) {
        double value = round;

        GA_Sync();
        for (int owner = nproc - 1; me == 0 && owner >= 0; owner--) {
            NGA_Distribution(array, owner, low, high);
            NGA_Put(array, low, low, &value, leading);
        }
        GA_Brdcst(&one, sizeof one, 0);
        NGA_Distribution(array, me, low, high);
        NGA_Get(array, low, low, &value, leading);
        EXPECT_EQ(value, round);
    }
    GA_Destroy(array);
}

static void test_ghost_cells(void)
{
    const int array = NGA_Create_ghosts(C_DBL, 2, (int[]){N, N}, (int[]){1, 1}, "ghosts", NULL);
    int low[2];
    int high[2];
    int extent[2];
    int row_length;
    double *block;

    for (int i = 0; i < N * N; i++)
        whole[i / N][i % N] = pattern(i / N, i % N);
    if (me == 0)
        NGA_Put(array, origin, corner, whole, leading);
    GA_Update_ghosts(array);
    NGA_Distribution(array, me, low, high);
    NGA_Access_ghosts(array, extent, (void *)&block, &row_length);
    for (int i = 0; i < extent[0]; i++)
        for (int j = 0; j < extent[1]; j++)
            EXPECT_EQ(block[i * row_length + j],
                      pattern((low[0] + i - 1 + N) % N, (low[1] + j - 1 + N) % N));
    NGA_Release_ghosts(array);
    GA_Destroy(array);
}

static void test_mirrored_array(void)
{
    const int array = create(GA_Pgroup_get_mirror());

    for (int i = 0; i < N * N; i++)
        whole[i / N][i % N] = pattern(i / N, i % N);
    NGA_Acc(array, origin, corner, whole, leading, &one);
    GA_Sync();
    expect_multiple_of_pattern(array, GA_Cluster_nprocs(GA_Cluster_nodeid()));
    GA_Merge_mirrored(array);
    expect_multiple_of_pattern(array, nproc);
    GA_Destroy(array);
}

static void test_matrix_multiply(int source)
{
    const int product = create(GA_Pgroup_get_world());

    GA_Dgemm('N', 'N', N, N, N, 1, source, source, 0, product);
    NGA_Get(product, origin, corner, whole, leading);
    for (int i = 0; i < N * N; i++) {
        double sum = 0;

        for (int k = 0; k < N; k++)
            sum += pattern(i / N, k) * pattern(k, i % N);
        EXPECT_EQ(whole[i / N][i % N], sum);
    }
    GA_Destroy(product);
}

int main(void)
{
    const char *ranks = getenv("TEST_RANKS");
    const char *nodes = getenv("TEST_NODES");

    MPI_Init(NULL, NULL);
    GA_Initialize();
    me = GA_Nodeid();
    nproc = GA_Nnodes();
    snprintf(test_context, sizeof test_context, "on rank %d", me);
    EXPECT(MA_init(C_DBL, 1000000, 1000000));
    /* GA has started this library, and no other ARMCI. */
    EXPECT(ARMCI_Initialized() && ARMCIX_Counter("arenas") > 0);
    if (ranks != NULL)
        EXPECT_EQ(nproc, strtol(ranks, NULL, 10));
    if (nodes != NULL)
        EXPECT_EQ(GA_Cluster_nnodes(), strtol(nodes, NULL, 10));
    const int source = create_with_pattern();
    test_task_loop(source);
    test_patch_across_owners();
    test_scatter_and_gather();
    test_process_groups();
    test_norms_in_default_group();
    test_broadcast_completes_puts();
    test_ghost_cells();
    test_mirrored_array();
    test_matrix_multiply(source);
    GA_Destroy(source);
    long met = expectations_met;
    GA_Lgop(&met, 1, "+");
    GA_Terminate();
    if (me == 0)
        report_success(met);
    MPI_Finalize();
    return 0;
}
