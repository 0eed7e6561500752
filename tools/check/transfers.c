/* Trials of one rank's transfers to its partner. */
#include "check.h"

#include <float.h>
#include <math.h>

#define SPAN 64

/* Writes with a put and adds with an accumulate, to every `step`-th cell, and reads all back. */
static bool transfers_work(enum placement placement, int step, bool as_vector)
{
    const int proc = partner_of(me, placement);
    const int cells = SPAN / step;
    long *remote = cells_of(me, proc);
    long values[SPAN];
    long seen[SPAN] = {0};
    long two = 2;
    void *here[SPAN];
    void *there[SPAN];
    int packed[] = {8};
    int spread[] = {8 * step};
    int count[] = {8, cells};
    bool right = true;

    for (long i = 0; i < cells; i++) {
        values[i] = 1000L * me + i + step;
        here[i] = &values[i];
        there[i] = remote + i * step;
    }
    if (as_vector) {
        ARMCI_PutV(
            &(armci_giov_t){
                .src_ptr_array = here, .dst_ptr_array = there, .bytes = 8, .ptr_array_len = cells},
            1, proc);
        ARMCI_AccV(
            ARMCI_ACC_LNG, &two,
            &(armci_giov_t){
                .src_ptr_array = here, .dst_ptr_array = there, .bytes = 8, .ptr_array_len = cells},
            1, proc);
        for (int i = 0; i < cells; i++)
            here[i] = &seen[i];
        ARMCI_GetV(
            &(armci_giov_t){
                .src_ptr_array = there, .dst_ptr_array = here, .bytes = 8, .ptr_array_len = cells},
            1, proc);
    } else {
        armci_hdl_t handle = {{0, 0}};

        ARMCI_PutS(values, packed, remote, spread, count, 1, proc);
        ARMCI_AccS(ARMCI_ACC_LNG, &two, values, packed, remote, spread, count, 1, proc);
        ARMCI_NbGetS(remote, spread, seen, packed, count, 1, proc, &handle);
        /* Some MPIs forget a get when a put follows it. */
        ARMCI_NbPut(values, remote + SPAN, sizeof values[0], proc, &handle);
        ARMCI_Wait(&handle);
    }
    for (int i = 0; i < cells; i++)
        right &= seen[i] == 3 * values[i];
    return right;
}

bool contiguous_works(enum placement placement)
{
    return transfers_work(placement, 1, false);
}

bool strided_works(enum placement placement)
{
    return transfers_work(placement, 2, false);
}

bool vector_works(enum placement placement)
{
    return transfers_work(placement, 4, true);
}

/* Each sum comes out differently if the two terms are added to each other first. */
bool repeated_segments_work(enum placement placement)
{
    struct {
        double start, first, second, sum;
    } cases[] = {{1e16, -1e16, 1, 1}, {-DBL_MAX, DBL_MAX, DBL_MAX, DBL_MAX}, {-0., -0., -0., -0.}};
    const int proc = partner_of(me, placement);
    void *remote = cells_of(me, proc);
    double one = 1;
    bool right = true;

    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        armci_giov_t twice = {.src_ptr_array = (void *[]){&cases[i].first, &cases[i].second},
                              .dst_ptr_array = (void *[]){remote, remote},
                              .bytes = sizeof(double),
                              .ptr_array_len = 2};

        ARMCI_PutValueDouble(cases[i].start, remote, proc);
        ARMCI_AccV(ARMCI_ACC_DBL, &one, &twice, 1, proc);
        const double sum = ARMCI_GetValueDouble(remote, proc);
        right &= sum == cases[i].sum && !signbit(sum) == !signbit(cases[i].sum);
    }
    return right;
}
