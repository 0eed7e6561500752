/* Overlapping accumulates of one call act in order, so they round on every path as on one node. */
#include "job.h"

#include <float.h>
#include <math.h>

enum form { ONE_LIST, TWO_LISTS, STRIDED, NONBLOCKING, FORMS };

struct sum {
    double start, terms[2], result;
};

static const struct sum sums[] = {
    {1e16, {-1e16, 1}, 1},
    {-DBL_MAX, {DBL_MAX, DBL_MAX}, DBL_MAX},
    {-0.0, {-0.0, -0.0}, -0.0},
    {1, {1e16, -1e16}, 0},
};

static void add_terms(enum form form, double *terms, double *remote)
{
    double one = 1;
    void *sources[] = {&terms[0], &terms[1]};
    void *targets[] = {remote, remote};
    armci_giov_t whole = {.src_ptr_array = sources,
                          .dst_ptr_array = targets,
                          .bytes = sizeof one,
                          .ptr_array_len = 2};
    armci_giov_t halves[] = {{.src_ptr_array = sources,
                              .dst_ptr_array = targets,
                              .bytes = sizeof one,
                              .ptr_array_len = 1},
                             {.src_ptr_array = &sources[1],
                              .dst_ptr_array = targets,
                              .bytes = sizeof one,
                              .ptr_array_len = 1}};

    if (form == STRIDED)
        ARMCI_AccS(ARMCI_ACC_DBL, &one, terms, (int[]){8}, remote, (int[]){0}, (int[]){8, 2}, 1,
                   next);
    else if (form == NONBLOCKING)
        ARMCI_NbAccV(ARMCI_ACC_DBL, &one, &whole, 1, next, NULL);
    else
        ARMCI_AccV(ARMCI_ACC_DBL, &one, form == ONE_LIST ? &whole : halves,
                   form == ONE_LIST ? 1 : 2, next);
}

/* Many addresses, each hit several times by terms of very different sizes. */
static void test_scattered_floats(float *mine, float *remote)
{
    enum { CELLS = 40, SEGMENTS = 200 };
    float terms[SEGMENTS];
    float expected[CELLS];
    void *sources[SEGMENTS];
    void *targets[SEGMENTS];

    random_seed(1);
    for (int cell = 0; cell < CELLS; cell++)
        mine[cell] = expected[cell] = 0.1F;
    for (int i = 0; i < SEGMENTS; i++) {
        const long cell = random_below(CELLS);

        terms[i] = (float)(random_below(2001) - 1000) * (float)(1L << random_below(30));
        expected[cell] += 2 * terms[i];
        sources[i] = &terms[i];
        targets[i] = remote + cell;
    }
    ARMCI_Barrier();
    ARMCI_AccV(ARMCI_ACC_FLT, (float[]){2},
               &(armci_giov_t){.src_ptr_array = sources,
                               .dst_ptr_array = targets,
                               .bytes = sizeof(float),
                               .ptr_array_len = SEGMENTS},
               1, next);
    ARMCI_Barrier();
    for (int cell = 0; cell < CELLS; cell++)
        EXPECT_EQ(mine[cell], expected[cell]);
}

int main(void)
{
    job_start();
    void **bases = shared_new(KIB);
    double *mine = bases[me];

    for (int i = 0; i < COUNT_OF(sums) * FORMS * 3; i++) {
        struct sum sum = sums[i % COUNT_OF(sums)];

        snprintf(test_context, sizeof test_context, "case %d", i);
        *mine = sum.start;
        ARMCI_Barrier();
        add_terms((enum form)(i / COUNT_OF(sums) % FORMS), sum.terms, bases[next]);
        ARMCI_Barrier();
        EXPECT_EQ(*mine, sum.result);
        EXPECT_EQ(!signbit(*mine), !signbit(sum.result));
    }
    test_scattered_floats(bases[me], bases[next]);
    shared_free(bases);
    return job_finish();
}
