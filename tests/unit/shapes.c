/* Normalising and walking shapes, and sorting segments. */
#include "expect.h"
#include "shape/segments.h"
#include "shape/shape.h"

static struct arx_shape describe(const int *src, const int *dst, const int *count, int levels)
{
    struct arx_shape shape;

    arx_shape_from_arguments(&shape, src, dst, count, levels);
    return shape;
}

static void test_normalising(void)
{
    struct arx_shape shape = describe((int[]){8, 32}, (int[]){8, 32}, (int[]){8, 4, 5}, 2);
    EXPECT(shape.levels == 0 && shape.count[0] == 160 && shape.bytes == 160);

    /* Dense on one side only. */
    shape = describe((int[]){8}, (int[]){16}, (int[]){8, 4}, 1);
    EXPECT(shape.levels == 1 && arx_shape_is_dense(&shape, ARX_SRC));
    EXPECT(!arx_shape_is_dense(&shape, ARX_DST));

    /* Levels of count 1 go whatever their strides, and the two around them join. */
    shape = describe((int[]){16, 3, 64}, (int[]){24, -5, 96}, (int[]){8, 4, 1, 2}, 3);
    EXPECT(shape.levels == 1 && shape.count[1] == 8 && shape.stride[ARX_DST][1] == 24);

    EXPECT_EQ(describe((int[]){8}, (int[]){9}, (int[]){8, 0}, 1).bytes, 0);
    shape = describe((int[]){1 << 30}, (int[]){1 << 30}, (int[]){1 << 30, 5}, 1);
    EXPECT(shape.levels == 0 && shape.bytes == 5UL << 30);
}

static void test_reach_and_regularity(void)
{
    struct arx_shape shape = describe((int[]){-16, 100}, (int[]){4, 100}, (int[]){8, 3, 2}, 2);
    const struct arx_byte_range reach = arx_shape_byte_range(&shape, ARX_SRC);

    EXPECT(reach.low == -32 && reach.high == 108);
    EXPECT(!arx_shape_is_regular(&shape, ARX_SRC) && !arx_shape_is_regular(&shape, ARX_DST));
    /* A transposition, and two levels with one stride. */
    shape = describe((int[]){32, 8}, (int[]){32, 32}, (int[]){8, 3, 4}, 2);
    EXPECT(arx_shape_is_regular(&shape, ARX_SRC) && !arx_shape_is_regular(&shape, ARX_DST));
}

static ptrdiff_t offset_of_byte(const struct arx_shape *shape, enum arx_side side, size_t index)
{
    ptrdiff_t offset = 0;

    for (int level = 0; level <= shape->levels; index /= shape->count[level++])
        offset += (ptrdiff_t)(index % shape->count[level]) * shape->stride[side][level];
    return offset;
}

static void test_pieces_cover_the_shape_in_order(size_t limit)
{
    const struct arx_shape shape =
        describe((int[]){9, 50, -300}, (int[]){7, 35, 200}, (int[]){7, 5, 4, 3}, 3);
    struct arx_walk walk = arx_walk_start_bounded(&shape, limit);
    size_t visited = 0;

    do {
        struct arx_shape piece;

        arx_walk_piece(&walk, &piece);
        EXPECT(piece.bytes > 0 && piece.bytes <= limit);
        for (size_t i = 0; i < piece.bytes; i++, visited++)
            for (enum arx_side side = ARX_SRC; side <= ARX_DST; side++)
                EXPECT_EQ(walk.offset[side] + offset_of_byte(&piece, side, i),
                          offset_of_byte(&shape, side, visited));
    } while (arx_walk_next(&walk));
    EXPECT_EQ(visited, shape.bytes);
}

static void test_sorting(long range, size_t unit)
{
    enum { COUNT = 500 };
    static char order[COUNT];
    struct arx_segment segments[COUNT];
    struct arx_segment spare[COUNT];
    size_t sum = 0;

    for (int i = 0; i < COUNT; i++) {
        segments[i] = (struct arx_segment){(size_t)random_below(range) * unit, &order[i]};
        sum += segments[i].offset ^ (size_t)i;
    }
    const struct arx_segment *sorted = arx_segments_sort(segments, spare, COUNT);
    for (int i = 0; i < COUNT; i++) {
        sum -= sorted[i].offset ^ (size_t)(sorted[i].local - order);
        EXPECT(i == 0 || sorted[i - 1].offset < sorted[i].offset ||
               (sorted[i - 1].offset == sorted[i].offset && sorted[i - 1].local < sorted[i].local));
    }
    EXPECT_EQ(sum, 0);
}

static void test_overlaps(void)
{
    const struct arx_segment sorted[] = {{0, NULL}, {8, NULL}, {8, NULL}, {15, NULL}};

    EXPECT_EQ(arx_segments_overlap(sorted, 2, 8), ARX_DISJOINT);
    EXPECT_EQ(arx_segments_overlap(sorted, 3, 8), ARX_DUPLICATES);
    EXPECT_EQ(arx_segments_overlap(sorted, 4, 8), ARX_PARTIAL_OVERLAP);
}

int main(void)
{
    test_normalising();
    test_reach_and_regularity();
    for (size_t limit = 1; limit < 450; limit++)
        test_pieces_cover_the_shape_in_order(limit);
    test_sorting(50, 8);
    test_sorting(1L << 30, 1);
    test_sorting(1L << 10, 1UL << 54);
    test_overlaps();
    return report_success(expectations_met);
}
