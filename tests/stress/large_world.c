/* Usage: large_world RANKS. The library's tables, start-up, groups and Malloc in a simulated world.
 */
#include "simulated_world.h"

#include "base/settings.h"
#include "channel/client/directory.h"
#include "channel/router.h"
#include "expect.h"
#include "memory/allocator.h"
#include "memory/lookup.h"
#include "procs/quirks.h"
#include "runtime/hardware_rma.h"

#include <time.h>

#define ARRAYS 20

static bool attach(struct arx_window_part part, uint32_t *key, struct arx_reason *why)
{
    (void)part, (void)why;
    *key = 1;
    return true;
}

static void detach(uint32_t key)
{
    EXPECT_EQ(key, 1);
}

static double processor_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static void report_time(const char *what, double began, int count)
{
    const double seconds = (processor_seconds() - began) / count;

    printf("MEASURED %d ranks, %s: %.1f ms\n", arx_world.size, what, 1e3 * seconds);
    EXPECT(seconds < 1);
}

static void start(void)
{
    static const struct arx_window_server server = {attach, detach};
    const double began = processor_seconds();
    struct arx_descriptor_socket descriptor_socket;

    arx_settings_read();
    arx_quirks_detect();
    arx_world_start(MPI_COMM_WORLD);
    arx_groups_start(MPI_COMM_WORLD);
    arx_world_set_sharing(true);
    arx_router_start((struct arx_routing){
        .kind = {.is_shared = true, .is_served = true},
        .servers = arx_directory_create(arx_world.comm, arx_world.node, 0, &descriptor_socket)});
    arx_arenas_start((struct arx_window_kind){.is_shared = true, .is_served = true}, &server);
    report_time("start-up", began, 1);
    printf("MEASURED %d ranks, tables at start: %ld bytes\n", arx_world.size,
           (long)arx_counters[ARX_TABLE_BYTES]);
    EXPECT_EQ(arx_world.node_size, SIMULATED_NODE_SIZE);
    EXPECT(arx_counters[ARX_TABLE_BYTES] <= 32 * KIB + 20L * arx_world.size);
}

static void expect_to_find(const struct arx_allocation *array, size_t bytes, int member)
{
    static const struct arx_address_argument role = {"src", false};
    const int proc = array->group->world_ranks[member];
    const char *base = arx_allocation_base(array, member);

    EXPECT_EQ(base == NULL, simulated_size(bytes, member) == 0);
    if (base == NULL)
        return;
    const struct arx_region *region =
        arx_region_find(proc, base + 8, (struct arx_byte_range){0, 8}, &role);

    EXPECT(region->allocation == array && region->member == member);
    EXPECT_EQ(region->size, simulated_size(bytes, member));
    EXPECT_EQ(region->is_mapped, proc < SIMULATED_NODE_SIZE);
    if (!region->is_mapped)
        EXPECT_EQ((uintptr_t)base,
                  simulated_address((uintptr_t)arx_allocation_base(array, 0), member));
}

static void test_arrays(struct arx_group *group, enum simulated_sizes sizes, size_t bytes,
                        const char *name)
{
    const long before = arx_counters[ARX_TABLE_BYTES];
    const double began = processor_seconds();
    struct arx_allocation *arrays[ARRAYS];
    struct arx_reason why;
    size_t gathered = 0;

    simulated_sizes = sizes;
    for (int i = 0; i < ARRAYS; i++) {
        simulated_gather_bytes = 0;
        EXPECT(arx_allocation_create(group, bytes, &arrays[i], &why));
        gathered = arx_max(gathered, simulated_gather_bytes);
    }
    report_time(name, began, ARRAYS);
    const long cost = (arx_counters[ARX_TABLE_BYTES] - before) / ARRAYS;
    const bool has_reports = sizes != SIZES_EVEN && bytes < 8 * MIB && group->size <= 8192;

    printf("MEASURED %d ranks, %s: %ld bytes on each rank; %zu gathered from each\n",
           arx_world.size, name, cost, gathered);
    EXPECT(gathered <= 36);
    EXPECT(cost <= 2 * KIB + (has_reports ? 12L * group->size : 0));
    for (int lookup = 0; lookup < 10000; lookup++)
        expect_to_find(arrays[random_below(ARRAYS)], bytes, (int)random_below(group->size));
    for (int i = 0; i < ARRAYS; i++)
        arx_allocation_destroy(group, arrays[i]);
}

/* Rank 0, and then every other rank from the top down. */
static struct arx_group *new_subgroup(void)
{
    const double began = processor_seconds();
    const int size = arx_world.size / 2;
    int *ranks = arx_table_new((size_t)size, sizeof *ranks);

    for (int member = 1; member < size; member++)
        ranks[member] = 2 * (size - member);
    struct arx_group *group = arx_group_make(ranks, size);

    report_time("making a group", began, 1);
    return group;
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    MPI_Init(NULL, NULL);
    simulation_start((int)strtol(argv[1], NULL, 10));
    start();
    EXPECT(arx_can_afford_to_connect(&(struct arx_window){.connects_lazily = false}));
    EXPECT_EQ(arx_can_afford_to_connect(&(struct arx_window){.connects_lazily = true}),
              arx_world.size <= 1024);
    test_arrays(arx_world.group, SIZES_EVEN, 8 * MIB, "an even array");
    test_arrays(arx_world.group, SIZES_UNEVEN, 8 * MIB, "an uneven array");
    test_arrays(arx_world.group, SIZES_UNEVEN, MIB, "a small uneven array");
    test_arrays(arx_world.group, SIZES_LOPSIDED, MIB, "a small array on every other rank");
    test_arrays(new_subgroup(), SIZES_UNEVEN, 8 * MIB, "an uneven array of half the ranks");
    arx_world_stop();
    MPI_Finalize();
    return report_success(expectations_met);
}
