/* This module finds out which of the node's processors the ranks occupy, and chooses processors for
 * the server threads that poll.
 *
 * A processor is one hardware thread. The sets in this module hold only processors 0 to 1,023. On a
 * larger node, a processor with a higher number is never given to a polling thread, and a rank that
 * is bound to such processors keeps its binding. */
#pragma once

#include "base/compiler.h"

#include <sched.h>

/* This struct gives the core and the NUMA domain of each processor. A core or a domain is
 * identified by the number of its first processor. */
struct arx_topology {
    int core_of[CPU_SETSIZE];
    int domain_of[CPU_SETSIZE];
};

/* Reads the topology from `folder`, which has the layout of /sys/devices/system. A processor that
 * the folder does not describe is treated as a core of its own. */
void arx_topology_read(struct arx_topology *topology, const char *folder);

/* This struct describes the processors on which one rank and all its OpenMP threads may run. */
struct arx_binding {
    cpu_set_t processors;
    int threads; /* how many processors the rank may keep busy, according to OpenMP */
};

struct arx_binding arx_own_binding(void);

/* Returns the processors that the caller's cpuset allows it to bind to. */
cpu_set_t arx_processors_allowed(void);

/* Returns the processors of `allowed` that no rank occupies. A bound rank occupies every processor
 * that it is bound to. An unbound rank occupies one processor for each of its threads. */
cpu_set_t arx_processors_spare(const cpu_set_t *allowed, const struct arx_binding *ranks,
                               int rank_count);

/* Returns the processors of `set` that do not share a core with any processor in `busy`. */
cpu_set_t arx_processors_on_free_cores(const struct arx_topology *topology, cpu_set_t set,
                                       const cpu_set_t *busy);

/* Returns the processors of `set` that are idle. The function measures their load for 50 ms, unless
 * `set` is empty. */
cpu_set_t arx_processors_idle(cpu_set_t set);

struct arx_placement {
    int processor;    /* the thread's processor, or -1 if none was left */
    bool shares_core; /* true if a rank or another polling thread runs on the same core */
};

/* Assigns one processor of `candidates` to each of `count` polling threads, and stores the results
 * in `placements`. hosts[i] is the set of processors of the rank that runs thread i. Processors on
 * completely free cores are assigned first, and then processors that share a core with a `busy`
 * processor. Where possible, a thread gets a processor in the same NUMA domain as its rank. */
void arx_assign_processors_to_threads(const struct arx_topology *topology, cpu_set_t candidates,
                                      cpu_set_t busy, const cpu_set_t *hosts, int count,
                                      struct arx_placement *placements);
