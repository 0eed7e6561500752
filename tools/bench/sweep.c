/* The sweep: transfers whose sizes, shapes and depths are drawn from a seed, so that a library
 * cannot be tuned to the rows. One seed gives the same rows on every machine and every ARMCI. */
#include "rows.h"
#include "transfers.h"
#include "two_cores.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>

struct range {
    int low, high;
};

/* A kind of transfer. Extents are in doubles, and a range that is left out means no dimension. */
static const struct kind {
    int rows[VERBS]; /* how many rows to draw for put, get and accumulate */
    enum form form;
    struct range extent[4];
    struct range depth;
} kinds[] = {
    {{3, 3, 2}, CONTIGUOUS, .extent = {{1, 1500}}},
    {{4, 4, 2}, CONTIGUOUS, .extent = {{1500, 50000}}},
    {{1, 1, 1}, CONTIGUOUS, .extent = {{50000, 400000}}},
    {{2, 2, 2}, STRIDED, .extent = {{2, 40}, {2, 170}}},
    {{3, 3, 2}, STRIDED, .extent = {{40, 500}, {40, 500}}},
    {{1, 1, 1}, STRIDED, .extent = {{2, 40}, {2, 12}, {2, 8}, {2, 6}}},
    {{1, 1, 1}, SCATTERED, .extent = {{1, 1}, {10, 4000}}},
    {{3, 0, 2}, BURST, {{1, 12000}}, {8, MAX_DEPTH}},
    {{1, 4, 1}, NONBLOCKING, {{1, 750}}, {2, 16}},
    {{0, 2, 0}, NONBLOCKING, {{2, 16}, {4, 30}}, {1, 8}},
    /* Global Arrays gets a block of a one-dimensional array as a strided patch of one row. */
    {{0, 2, 0}, NONBLOCKING, {{750, 50000}, {1, 1}}, {1, 4}},
};

static uint64_t random_state;

/* Returns a number from 0 up to 1, by SplitMix64. */
static double draw_fraction(void)
{
    uint64_t bits = random_state += 0x9e3779b97f4a7c15;

    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return (double)((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

/* Cuts the range into `parts` on a logarithmic scale, and draws a number from one of the parts. */
static int draw_from_part(struct range range, int part, int parts)
{
    const double position = (part + draw_fraction()) / parts;

    return range.high == 0 ? 0 : (int)(range.low * pow((range.high + 1.0) / range.low, position));
}

static int draw(struct range range)
{
    return draw_from_part(range, 0, 1);
}

/* The rows of one kind take their first extent from different parts of its range, so that every
 * seed covers the whole range. */
static struct pattern draw_pattern(const struct kind *kind, int row, int rows)
{
    struct pattern pattern = {.form = kind->form, .depth = draw(kind->depth)};

    pattern.extent[0] = draw_from_part(kind->extent[0], row, rows);
    for (int level = 1; level < 4; level++) {
        pattern.extent[level] = draw(kind->extent[level]);
        pattern.leading[level - 1] =
            pattern.extent[level - 1] + draw((struct range){1, level == 1 ? 500 : 4});
    }
    pattern.local_skip = draw((struct range){1, 8}) - 1;
    pattern.remote_skip = draw((struct range){1, 512}) - 1;
    return pattern;
}

/* The name ends with the row's number, because two draws may give the same shape. */
static void name_pattern(char *name, size_t size, const struct pattern *pattern, int number)
{
    const int *extent = pattern->extent;
    char shape[48];

    if (pattern->form == SCATTERED)
        snprintf(shape, sizeof shape, "%d scattered", extent[1]);
    else if (extent[2] > 0)
        snprintf(shape, sizeof shape, "strided %dx%dx%dx%d", extent[0], extent[1], extent[2],
                 extent[3]);
    else if (extent[1] > 0)
        snprintf(shape, sizeof shape, "strided %dx%d", extent[0], extent[1]);
    else
        snprintf(shape, sizeof shape, "%s%d B", pattern->depth ? "" : "contiguous ", 8 * extent[0]);
    if (pattern->depth > 0)
        snprintf(name, size, "%s %d of %s #%d", pattern->form == BURST ? "stream" : "non-blocking",
                 pattern->depth, shape, number);
    else
        snprintf(name, size, "%s #%d", shape, number);
}

static void measure_drawn_transfers(void)
{
    int number = 0;

    for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
        for (enum verb verb = PUT; verb < VERBS; verb++)
            for (int row = 0; row < kind->rows[verb]; row++) {
                struct pattern pattern = draw_pattern(kind, row, kind->rows[verb]);
                char name[96];

                name_pattern(name, sizeof name, &pattern, ++number);
                pattern.name = name;
                measure_transfer_alone(&pattern, verb);
            }
}

void run_sweep_rows(void)
{
    random_state = (uint64_t)bench.sweep_seed;
    if (bench.me == 0) {
        two_cores_pause_neighbours(true);
        measure_drawn_transfers();
        two_cores_pause_neighbours(false);
    }
    bench_join();
    measure_fetch_and_add();
    measure_lock();
    measure_task_without_computing();
}
