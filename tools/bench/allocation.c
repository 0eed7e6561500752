/* Making and freeing allocations, finding one among many, and the memory that they hold. */
#include "rows.h"

#include <stdlib.h>

#define LIVE 200
#define LIVE_BYTES (64 * KIB)

static void run_barrier(long repeats)
{
    for (; repeats > 0; repeats--)
        ARMCI_Barrier();
}

static void **live[LIVE];
static long *picks[4096]; /* addresses to get from, each holding its allocation's number */
static long picked[COUNT_OF(picks)];

static void run_malloc(long repeats)
{
    for (; repeats > 0; repeats--) {
        bench_require(ARMCI_Malloc(live[0], LIVE_BYTES) == 0, "malloc and free");
        ARMCI_Free(live[0][bench.me]);
    }
}

static void run_random_get(long repeats)
{
    bool right = true;

    for (long seen = 0; repeats > 0; repeats--) {
        const size_t pick = (size_t)repeats % (size_t)COUNT_OF(picks);

        ARMCI_Get(picks[pick], &seen, sizeof seen, bench.target);
        right &= seen == picked[pick];
    }
    bench_require(right, "get from a random allocation");
}

static void allocate_up_to(int from, int count)
{
    unsigned state = 1;

    for (int i = from; i < count; i++) {
        bench_require(ARMCI_Malloc(live[i], LIVE_BYTES) == 0, "200 allocations");
        *(long *)live[i][bench.me] = i;
    }
    for (int pick = 0; pick < COUNT_OF(picks); pick++) {
        state = state * 1103515245 + 12345;
        picked[pick] = (state >> 16) % (unsigned)count;
        picks[pick] = live[picked[pick]][bench.target];
    }
    ARMCI_Barrier();
}

void run_allocation_rows(void)
{
    for (int i = 0; i < LIVE; i++)
        live[i] = bench_allocate(bench.nproc, sizeof(void *));
    bench_measure(&(struct row){"malloc and free", 0, true, run_malloc, NULL, NULL});
    allocate_up_to(0, 1);
    bench_measure(&(struct row){"get with 1 allocation", 8, false, run_random_get, NULL, NULL});
    bench_measure(&(struct row){"barrier with 1 allocation", 0, true, run_barrier, NULL, NULL});
    allocate_up_to(1, LIVE);
    bench_measure(&(struct row){"get with 200 allocations", 8, false, run_random_get, NULL, NULL});
    bench_measure(&(struct row){"barrier with 200 allocations", 0, true, run_barrier, NULL, NULL});
    for (int i = 0; i < LIVE; i++) {
        ARMCI_Free(live[i][bench.me]);
        free(live[i]);
    }
}
