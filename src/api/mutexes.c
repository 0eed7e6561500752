/* This file defines the public mutex calls. The ARMCI_ calls work on a single default set of
 * mutexes. The ARMCIX_ calls work on any number of sets, each of which is named by a handle. */
#include "api/entry.h"

#include "sync/mutex.h"

ARX_INLINE arx_mutex_set *default_set(void)
{
    if (ARX_UNLIKELY(arx_default_mutexes == NULL))
        arx_fail("there are no mutexes; call ARMCI_Create_mutexes first");
    return arx_default_mutexes;
}

static arx_mutex_set *set_argument(armcix_mutex_hdl_t set)
{
    if (!arx_mutex_set_exists(set))
        arx_fail("set is %p, which is no set of mutexes; it may have been destroyed", (void *)set);
    return set;
}

int PARMCI_Create_mutexes(int count)
{
    ARX_ENTER_RUNNING();
    if (arx_default_mutexes != NULL)
        arx_fail("the mutexes exist already; call ARMCI_Destroy_mutexes first");
    arx_default_mutexes = arx_mutex_set_create(arx_world.group, arx_require_size(count, "count"));
    return arx_default_mutexes != NULL ? 0 : 1;
}

int PARMCI_Destroy_mutexes(void)
{
    ARX_ENTER_RUNNING();
    arx_mutex_set_destroy(default_set());
    return 0;
}

void PARMCI_Lock(int mutex, int proc)
{
    ARX_ENTER_RUNNING();
    ARX_PROFILED(ARX_ACTIVITY_LOCK, arx_mutex_lock(default_set(), mutex, proc));
}

void PARMCI_Unlock(int mutex, int proc)
{
    ARX_ENTER_RUNNING();
    ARX_PROFILED(ARX_ACTIVITY_UNLOCK, arx_mutex_unlock(default_set(), mutex, proc));
}

armcix_mutex_hdl_t PARMCIX_Create_mutexes_hdl(int count, ARMCI_Group *group)
{
    ARX_ENTER();
    return arx_mutex_set_create(arx_own_group_argument(group), arx_require_size(count, "count"));
}

int PARMCIX_Destroy_mutexes_hdl(armcix_mutex_hdl_t set)
{
    ARX_ENTER_RUNNING();
    arx_mutex_set_destroy(set_argument(set));
    return 0;
}

void PARMCIX_Lock_hdl(armcix_mutex_hdl_t set, int mutex, int proc)
{
    ARX_ENTER_RUNNING();
    ARX_PROFILED(ARX_ACTIVITY_LOCK, arx_mutex_lock(set_argument(set), mutex, proc));
}

int PARMCIX_Trylock_hdl(armcix_mutex_hdl_t set, int mutex, int proc)
{
    bool taken;

    ARX_ENTER_RUNNING();
    ARX_PROFILED(ARX_ACTIVITY_LOCK, taken = arx_mutex_try_lock(set_argument(set), mutex, proc));
    return taken ? 0 : 1;
}

void PARMCIX_Unlock_hdl(armcix_mutex_hdl_t set, int mutex, int proc)
{
    ARX_ENTER_RUNNING();
    ARX_PROFILED(ARX_ACTIVITY_UNLOCK, arx_mutex_unlock(set_argument(set), mutex, proc));
}

ARX_DEFINE_PUBLIC_NAMES(ARX_MUTEX_CALLS)
