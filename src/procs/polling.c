#include "procs/polling.h"

#include "procs/world.h"

#include <sched.h>

/* A few microseconds: as long as a neighbour with a core of its own takes to answer. */
#define SPINS 128

void arx_poll(void)
{
    int found;

    /* Nothing is ever sent on this communicator, so MPI cannot answer without making progress. */
    ARX_MPI(MPI_Iprobe, MPI_ANY_SOURCE, 0, arx_world.idle, &found, MPI_STATUS_IGNORE);
}

void arx_poll_politely(unsigned long round)
{
    if (round < SPINS) {
        arx_relax();
        return;
    }
    if (arx_world.running)
        arx_poll();
    sched_yield();
}
