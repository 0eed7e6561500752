/* How many server threads a node gets, and where they run.
 *
 * A thread that has a processor to itself polls there. ARMCI_PROGRESS_CPUS can name such
 * processors. Without it, a thread takes one only if that cannot slow down this job or any other.
 */
#pragma once

#include "os/processors.h"

struct arx_thread_plan {
    int blocks; /* the node's ranks are cut into these, with a thread for each */
    struct arx_placement placement; /* of the caller's server; without a processor, it sleeps */
    cpu_set_t of_ranks;             /* the processors that the node's ranks may run on */
    cpu_set_t used;                 /* those that the node's threads poll on */
    cpu_set_t unused;               /* the spare processors that no thread has taken */
};

/* Collective over the world. The first rank of each node decides, by its own settings. */
struct arx_thread_plan arx_plan_threads(void);
