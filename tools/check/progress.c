/* Whether a rank is served while it computes. */
#include "check.h"

#include <stdio.h>
#include <unistd.h>

#define WANTED_UPDATES 10
#define STOP (1 << 30)

/* Rank 0 counts until the target says stop, and returns the longest wait. */
static double count_on(int target)
{
    double longest = 0;

    for (long old = 0; old < STOP;) {
        const double began = armci_timer();

        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &old, counter_on(target), 1, target);
        const double waited = armci_timer() - began;
        longest = waited > longest ? waited : longest;
        usleep(100);
    }
    return longest;
}

/* The target calls neither ARMCI nor MPI, so whatever changes its counter has served it. */
static bool sees_updates(double patience)
{
    const volatile long *counter = counter_on(me);
    const long goal = *counter + WANTED_UPDATES;
    long old;

    for (int naps = 0; *counter < goal && naps < patience * 100; naps++)
        usleep(10000);
    const bool served = *counter >= goal;
    ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &old, counter_on(me), STOP, me);
    return served;
}

bool busy_target_is_served(enum placement placement, double patience)
{
    const int target = partner_of(0, placement);
    double longest = 0;
    int served = 0;

    if (target == NO_PARTNER || target == 0)
        return true;
    *counter_on(me) = 0;
    ARMCI_Barrier();
    if (me == 0)
        longest = count_on(target);
    else if (me == target)
        served = sees_updates(patience);
    /* A broadcast would let the target go on, and reset its counter before rank 0 has seen STOP. */
    ARMCI_Barrier();
    armci_msg_bcast(&served, sizeof served, target);
    if (me == 0)
        printf("busy target on %s node: %s; the longest wait was %.3f ms\n",
               placement == WITHIN_NODE ? "this" : "another",
               served ? "served" : "NOT SERVED in time", longest * 1e3);
    return served;
}
