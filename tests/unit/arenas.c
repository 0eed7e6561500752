/* Address lookup, carving slices, and the sizes of arenas. */
#include "base/counters.h"
#include "expect.h"
#include "memory/intervals.h"
#include "memory/sizing.h"

#include <string.h>

enum { SPACE = 500 };

/* For each address, the start of the interval there, or -1. */
static long model[SPACE];

static long first_fit(long length)
{
    for (long at = 0, run = 0; at < SPACE; at++)
        if ((run = model[at] < 0 ? run + 1 : 0) == length)
            return at + 1 - length;
    return -1;
}

static void carve_or_free(struct arx_intervals *set)
{
    const long victim = model[random_below(SPACE)];
    const long length = 1 + random_below(20);
    size_t start;

    if (victim >= 0 && random_below(2)) {
        arx_intervals_remove(set, (size_t)victim);
        for (long at = victim; at < SPACE && model[at] == victim; at++)
            model[at] = -1;
    } else if (arx_intervals_find_gap(set, (size_t)length, SPACE, &start)) {
        EXPECT_EQ(start, first_fit(length));
        arx_intervals_insert(set, (struct arx_interval){start, (size_t)length, NULL, start});
        for (long at = 0; at < length; at++)
            model[(long)start + at] = (long)start;
    } else {
        EXPECT_EQ(first_fit(length), -1);
    }
}

static void test_intervals(void)
{
    struct arx_intervals set = {.items = NULL};

    memset(model, -1, sizeof model);
    for (int step = 0; step < 3000; step++) {
        for (size_t at = 0; at <= SPACE; at++) {
            const struct arx_interval *found = arx_intervals_find(&set, at);

            EXPECT_EQ(found != NULL ? (long)found->index : -1, at < SPACE ? model[at] : -1);
        }
        carve_or_free(&set);
    }
    arx_intervals_clear(&set);
    EXPECT_EQ(arx_counters[ARX_TABLE_BYTES], 0);
}

static void test_sizing(void)
{
    size_t pooled = 0;
    int pools = 0;

    EXPECT(arx_slice_length(1) == 128 && arx_slice_length(64) == 128 &&
           arx_slice_length(65) == 192);
    for (; pooled < 1024 * ARX_MIB; pools++) {
        const size_t capacity = arx_pool_capacity(128, pooled, true);

        EXPECT(capacity <= 64 * ARX_MIB && capacity >= arx_min(pooled, 64 * ARX_MIB));
        pooled += capacity;
    }
    EXPECT_EQ(pools, 20);
    EXPECT_EQ(arx_pool_capacity(20 * ARX_MIB, 0, false), 20 * ARX_MIB);

    EXPECT(arx_needs_own_arena(33 * ARX_MIB, 33 * ARX_MIB, 1000));
    EXPECT(!arx_needs_own_arena(30 * ARX_MIB, 29 * ARX_MIB, 0));
    EXPECT(arx_needs_own_arena(8 * ARX_MIB, ARX_MIB, 0));
    EXPECT(!arx_needs_own_arena(8 * ARX_MIB, ARX_MIB, 256));
    EXPECT(!arx_needs_own_arena(4096, 1, 0));
    EXPECT(arx_stripe_shift(8) == 16 && arx_stripe_shift(4 * ARX_MIB) == 18);
    EXPECT_EQ(arx_stripe_shift(SIZE_MAX), 20);
}

int main(void)
{
    test_intervals();
    test_sizing();
    return report_success(expectations_met);
}
