/* The cache behind the datatypes. */
#include "shape/cache.h"
#include "expect.h"

static struct arx_cache cache;
static int slot;

static enum arx_cache_outcome find(int rows, enum arx_side side, unsigned element)
{
    struct arx_shape shape;

    arx_shape_from_arguments(&shape, (int[]){16}, (int[]){24}, (int[]){8, rows}, 1);
    return arx_cache_find(&cache, &shape, side, element, &slot);
}

int main(void)
{
    /* Strides, counts and the element each make another key. */
    EXPECT(find(2, ARX_SRC, 0) == ARX_CACHE_ADDED && slot == 0);
    EXPECT(find(2, ARX_DST, 0) == ARX_CACHE_ADDED && slot == 1);
    EXPECT(find(2, ARX_SRC, 1) == ARX_CACHE_ADDED && slot == 2);
    for (int rows = 3; rows < ARX_CACHE_SLOTS; rows++)
        EXPECT(find(rows, ARX_SRC, 0) == ARX_CACHE_ADDED && slot == rows);

    /* Using the oldest makes the second oldest the one to go. */
    EXPECT(find(2, ARX_SRC, 0) == ARX_CACHE_HIT && slot == 0);
    EXPECT(find(1000, ARX_SRC, 0) == ARX_CACHE_EVICTED && slot == 1);
    EXPECT(find(2, ARX_DST, 0) == ARX_CACHE_EVICTED && slot == 2);

    /* A hot shape outlives any number of others. */
    for (int rows = 2000; rows < 9000; rows++) {
        EXPECT_EQ(find(rows, ARX_SRC, 0), ARX_CACHE_EVICTED);
        const int given = slot;
        EXPECT(find(rows, ARX_SRC, 0) == ARX_CACHE_HIT && slot == given);
        EXPECT(find(2, ARX_SRC, 0) == ARX_CACHE_HIT && slot == 0);
    }
    EXPECT_EQ(cache.used, ARX_CACHE_SLOTS);
    return report_success(expectations_met);
}
