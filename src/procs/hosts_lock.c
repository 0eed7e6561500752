#include "procs/hosts_lock.h"

#include "base/clock.h"

#include <stdlib.h>
#include <unistd.h>

#define FIRST_BACKOFF_NS ((size_t)200000)
#define LONGEST_BACKOFF_NS ((size_t)20000000)

static uint64_t host_name_hash(void)
{
    char name[MPI_MAX_PROCESSOR_NAME];
    int length;

    ARX_MPI(MPI_Get_processor_name, name, &length);
    return arx_hash_text(name);
}

/* Returns whether the caller is the group's first member on its host, and so is the member that
 * takes the host's lock. Hosts are told apart by name and not by MPI's nodes, because several
 * simulated nodes can lie on one host, and their first members would wait for each other for ever.
 * The first call for a group is collective. */
static bool is_first_on_host(struct arx_group *group, uint64_t host)
{
    if (group->host_role != ARX_ROLE_UNKNOWN)
        return group->host_role == ARX_FIRST_ON_HOST;
    uint64_t *hosts = arx_new((size_t)group->size, sizeof *hosts);
    int first = 0;

    ARX_MPI_COLLECTIVE(MPI_Allgather, &host, 1, MPI_UINT64_T, hosts, 1, MPI_UINT64_T, group->comm);
    while (hosts[first] != host)
        first++;
    free(hosts);
    group->host_role = first == group->rank ? ARX_FIRST_ON_HOST : ARX_NOT_FIRST_ON_HOST;
    return first == group->rank;
}

/* Makes the group wait for a random time of up to `longest_ns`. Two groups that have each locked
 * only some of their hosts then retry at different times. */
static void back_off(const struct arx_group *group, size_t longest_ns)
{
    const size_t now_ns = (size_t)(arx_clock_now() * 1e9);

    if (group->rank == 0)
        arx_clock_sleep(1e-9 * (double)(now_ns * (size_t)getpid() % longest_ns));
    ARX_MPI_COLLECTIVE(MPI_Barrier, group->comm);
}

struct arx_host_lock arx_hosts_lock(struct arx_group *group, const char *name,
                                    double timeout_seconds)
{
    struct arx_host_lock lock = ARX_NO_HOST_LOCK;
    struct arx_wait wait;

    /* A group that has every rank of the job needs no lock. All ranks take part in this call, so
     * none is left to make a window for another group. */
    if (group->size == arx_world.job_size)
        return lock;
    const uint64_t host = host_name_hash();
    const bool is_first = is_first_on_host(group, host);
    const double deadline = arx_clock_now() + timeout_seconds;

    arx_wait_begin(&wait, "another group to finish making its window", ARX_NO_PEER);
    /* Try until the group has locked all its hosts. After a failed try, the group releases the
     * locks that it did get, because holding some locks while waiting for others could deadlock. */
    for (size_t backoff = FIRST_BACKOFF_NS; !arx_mpi_all(
             !is_first || arx_host_try_lock(&lock, name, host) || arx_clock_now() > deadline,
             group->comm);
         backoff = arx_min(2 * backoff, LONGEST_BACKOFF_NS)) {
        arx_host_unlock(&lock);
        back_off(group, backoff);
    }
    arx_wait_end(&wait);
    return lock;
}
