/* Placing and finding slices, and the sizes of arenas. */
#include "expect.h"
#include "memory/extents.h"
#include "memory/sizing.h"

enum { SPACE = 500 };

/* For each address, the extent there, or NULL. */
static struct arx_extent *model[SPACE];

static long first_fit(long length, long boundary)
{
    for (long start = 0; start + length <= SPACE; start++) {
        bool fits = start % boundary == 0 || start % boundary + length <= boundary;

        for (long at = start; fits && at < start + length; at++)
            fits = model[at] == NULL;
        if (fits)
            return start;
    }
    return -1;
}

static void mark(const struct arx_extent *range, struct arx_extent *value)
{
    for (size_t at = range->start; at < range->start + range->length; at++)
        model[at] = value;
}

static void remove_extent(struct arx_extents *set, struct arx_extent *extent)
{
    mark(extent, NULL);
    arx_extents_remove(set, extent);
    free(extent);
}

static void insert_or_remove(struct arx_extents *set)
{
    struct arx_extent *victim = model[random_below(SPACE)];
    const long length = 1 + random_below(20);
    const long start = first_fit(length, (long)set->boundary);

    EXPECT_EQ((size_t)length <= arx_extents_largest_fit(set), start >= 0);
    if (victim != NULL && random_below(2)) {
        remove_extent(set, victim);
    } else if (start >= 0) {
        struct arx_extent *extent = new_array(1, sizeof *extent);

        arx_extents_insert(set, extent, (size_t)length);
        EXPECT_EQ(extent->start, start);
        mark(extent, extent);
    }
}

static void test_against_model(size_t boundary)
{
    struct arx_extents set;

    arx_extents_init(&set, SPACE, boundary);
    for (int step = 0; step < 3000; step++) {
        size_t used = 0;

        for (size_t at = 0; at <= SPACE; at++) {
            const struct arx_extent *wanted = at < SPACE ? model[at] : NULL;

            EXPECT(arx_extents_find(&set, at) == wanted);
            used += wanted != NULL;
        }
        EXPECT_EQ(set.used, used);
        insert_or_remove(&set);
    }
    for (struct arx_extent *extent; (extent = arx_extents_next(&set.head)) != NULL;)
        remove_extent(&set, extent);
    EXPECT_EQ(arx_extents_largest_fit(&set), SPACE);
}

/* Equal lengths in ascending order are the usual case, and would turn a plain tree into a list. */
static void test_tree_stays_shallow(size_t length)
{
    enum { COUNT = 40000 };
    struct arx_extent *extents = new_array(COUNT, sizeof *extents);
    struct arx_extents set;
    long depths = 0;

    arx_extents_init(&set, COUNT * length, 1);
    for (int i = 0; i < COUNT; i++)
        arx_extents_insert(&set, &extents[i], length);
    for (int i = 0; i < COUNT; i++)
        for (const struct arx_extent *at = &extents[i]; at != NULL; at = at->parent)
            depths++;
    EXPECT(depths / COUNT < 25);
    free(extents);
}

/* How many pools it takes to hold `total` bytes in small slices. */
static int pools_for(size_t total, bool is_world)
{
    int pools = 0;

    for (size_t used = 0; used < total; pools++)
        used += arx_growth_budget(used, is_world);
    return pools;
}

static void test_sizing(void)
{
    EXPECT_EQ(arx_slice_length(1), 2 * ARX_CACHE_LINE);
    EXPECT_EQ(arx_slice_length(ARX_CACHE_LINE), 2 * ARX_CACHE_LINE);
    EXPECT_EQ(arx_slice_length(ARX_CACHE_LINE + 1), 3 * ARX_CACHE_LINE);
    EXPECT_EQ(pools_for(1024 * ARX_MIB, true), 30);
    EXPECT_EQ(pools_for(1024 * ARX_MIB, false), 49);
    EXPECT(arx_needs_own_window(8 * ARX_MIB, false) && !arx_needs_own_window(8 * ARX_MIB, true));
    EXPECT(!arx_needs_own_window(8 * ARX_MIB - 1, false) && arx_needs_own_window(SIZE_MAX, true));
    EXPECT(arx_stripe_shift(8) == 16 && arx_stripe_shift(4 * ARX_MIB) == 18);
    EXPECT_EQ(arx_stripe_shift(SIZE_MAX), 20);
}

int main(void)
{
    test_against_model(1);
    test_against_model(8);
    test_tree_stays_shallow(128);
    test_tree_stays_shallow(4160);
    test_tree_stays_shallow(ARX_MIB);
    test_sizing();
    return report_success(expectations_met);
}
