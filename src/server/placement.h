/* This module decides how many server threads a node gets, and on which processors they run.
 *
 * A thread that gets a processor to itself polls all the time; any other thread sleeps between
 * polls. The user can name processors for the threads in ARMCI_PROGRESS_CPUS. If that variable is
 * unset, a thread gets a processor only where its polling cannot slow down this job or any
 * other. */
#pragma once

#include "os/processors.h"

struct arx_thread_plan {
    /* The number of blocks into which the node's ranks are divided. Each block has one thread. */
    int blocks;
    struct arx_placement placement; /* Where the thread that serves the calling rank runs. */
    cpu_set_t rank_processors;      /* the processors that the node's ranks may run on */
    cpu_set_t used;                 /* the processors on which the node's server threads poll */
    cpu_set_t unused; /* the processors that neither a rank nor a server thread uses */
};

/* Returns the plan for the caller's node. This call is collective over the world. The first rank of
 * each node makes the plan, so only that rank's settings count. */
struct arx_thread_plan arx_plan_threads(void);
