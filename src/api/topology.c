/* This file defines the public calls that tell the program which ranks share a node. Global Arrays
 * calls a node a *domain*. It requires that every domain consists of consecutive ranks, and that
 * all domains have the same size. */
#include "api/entry.h"

#include "base/settings.h"

#define ENTER_AND_CHECK_DOMAIN() (ARX_ENTER_RUNNING(), require_domain(domain))

static void require_domain(armci_domain_t domain)
{
    if (ARX_UNLIKELY(domain != ARMCI_DOMAIN_SMP))
        arx_fail("domain is %d, but must be ARMCI_DOMAIN_SMP", domain);
}

static int domain_count(void)
{
    return arx_world.size / arx_world.domain_size;
}

/* Checks and returns the id of a domain, which is Global Arrays' word for a node. If `id` is
 * negative, the function returns the id of the caller's own domain. */
static int domain_id_argument(int id)
{
    if (id >= domain_count())
        arx_fail_bad_argument("id is %d, but the domains are 0 to %d", id, domain_count() - 1);
    return id < 0 ? arx_world_domain_of(arx_world.rank) : id;
}

int parmci_domain_count(armci_domain_t domain)
{
    ENTER_AND_CHECK_DOMAIN();
    return domain_count();
}

int parmci_domain_my_id(armci_domain_t domain)
{
    ENTER_AND_CHECK_DOMAIN();
    return arx_world_domain_of(arx_world.rank);
}

int parmci_domain_id(armci_domain_t domain, int proc)
{
    ENTER_AND_CHECK_DOMAIN();
    arx_world_require_rank(proc, "proc");
    return arx_world_domain_of(proc);
}

int parmci_domain_nprocs(armci_domain_t domain, int id)
{
    ENTER_AND_CHECK_DOMAIN();
    domain_id_argument(id);
    return arx_world.domain_size;
}

int parmci_domain_glob_proc_id(armci_domain_t domain, int id, int local_rank)
{
    ENTER_AND_CHECK_DOMAIN();
    if (local_rank < 0 || local_rank >= arx_world.domain_size)
        arx_fail_bad_argument("local_rank is %d, but a domain's ranks are 0 to %d", local_rank,
                              arx_world.domain_size - 1);
    return domain_id_argument(id) * arx_world.domain_size + local_rank;
}

int parmci_domain_same_id(armci_domain_t domain, int proc)
{
    ENTER_AND_CHECK_DOMAIN();
    arx_world_require_rank(proc, "proc");
    return arx_world_domain_of(proc) == arx_world_domain_of(arx_world.rank);
}

/* Returns whether the program is told that `proc` is on the caller's node. With
 * ARMCI_TOPOLOGY=flat, the program is told that no other rank shares its node. */
static bool is_reported_on_same_node(int proc)
{
    arx_world_require_rank(proc, "proc");
    return arx_settings[ARX_TOPOLOGY] == ARX_TOPOLOGY_FLAT ? proc == arx_world.rank
                                                           : arx_world_is_on_node(proc);
}

int PARMCI_Same_node(int proc)
{
    ARX_ENTER();
    return is_reported_on_same_node(proc);
}

int parmci_sameclusnode(int proc)
{
    ARX_ENTER();
    return is_reported_on_same_node(proc);
}

static bool shares_memory_with_a_member(const struct arx_group *group)
{
    for (int member = 0; member < group->size && arx_world.sharing; member++)
        if (member != group->rank && is_reported_on_same_node(group->world_ranks[member]))
            return true;
    return false;
}

int PARMCI_Uses_shm(void)
{
    ARX_ENTER_RUNNING();
    return shares_memory_with_a_member(arx_world.group);
}

int PARMCI_Uses_shm_grp(ARMCI_Group *group)
{
    ARX_ENTER();
    return shares_memory_with_a_member(arx_group_argument(group));
}

ARX_DEFINE_PUBLIC_NAMES(ARX_TOPOLOGY_CALLS)
