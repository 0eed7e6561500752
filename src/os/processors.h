/* The node's processors: which ones the ranks occupy, and which ones polling threads should get.
 *
 * A processor is one hardware thread. The sets here hold processors 0 to 1,023. On a larger node
 * the others are never given to a polling thread, and a rank that is bound to them stays bound. */
#pragma once

#include "base/compiler.h"

#include <sched.h>

/* A core, or a NUMA domain, is known by the number of its first processor. */
struct arx_topology {
    int core_of[CPU_SETSIZE];
    int domain_of[CPU_SETSIZE];
};

/* Reads a folder like /sys/devices/system. A processor that it lacks is a core of its own. */
void arx_topology_read(struct arx_topology *topology, const char *folder);

/* Where one rank runs, with all of its OpenMP threads. */
struct arx_binding {
    cpu_set_t processors;
    int threads; /* how many of those processors it may keep busy, as far as OpenMP says */
};

struct arx_binding arx_own_binding(void);

/* The processors that the caller's cpuset would let it bind to. */
cpu_set_t arx_processors_allowed(void);

/* The processors of `allowed` that no rank occupies. A bound rank occupies all that it is bound to.
 * A rank that may run anywhere occupies one for each of its threads. */
cpu_set_t arx_processors_spare(const cpu_set_t *allowed, const struct arx_binding *ranks,
                               int rank_count);

/* The processors of `set` whose cores have no processor in `busy`. */
cpu_set_t arx_processors_on_free_cores(const struct arx_topology *topology, cpu_set_t set,
                                       const cpu_set_t *busy);

/* The processors of `set` on which nothing runs. Unless `set` is empty, finding out takes 50 ms. */
cpu_set_t arx_processors_idle(cpu_set_t set);

struct arx_placement {
    int processor;    /* or -1 if none was left */
    bool shares_core; /* with a rank, or with another polling thread */
};

/* Gives one processor of `candidates` to each of `count` threads. hosts[i] holds the processors of
 * thread i's rank. Processors on wholly free cores are given out first, and then those that share a
 * core with a `busy` processor. Each thread gets a processor in its rank's NUMA domain if it
 * can. */
void arx_processors_place(const struct arx_topology *topology, cpu_set_t candidates, cpu_set_t busy,
                          const cpu_set_t *hosts, int count, struct arx_placement *placements);
