/* Sets of mutexes. Each mutex is a ticket lock in one word of its host's memory (see
 * channel/ticket.h), so ranks get it in order of arrival. Unlocking first completes all of the
 * caller's operations. */
#pragma once

#include "memory/allocation.h"

struct armcix_mutex_hdl_s {
    struct arx_group *group;
    struct arx_allocation *words; /* NULL if no member hosts a mutex */
    int member_count;
    struct arx_mutex_hold **holds; /* by host and index: which mutexes this process holds */
    struct armcix_mutex_hdl_s *next;
};
typedef struct armcix_mutex_hdl_s arx_mutex_set;

/* The set of ARMCI_Create_mutexes, or NULL. */
ARX_EXTERN arx_mutex_set *arx_default_mutexes;

/* Collective. The result is NULL everywhere when memory is short. */
arx_mutex_set *arx_mutex_set_create(struct arx_group *group, size_t count);
void arx_mutex_set_destroy(arx_mutex_set *set);

bool arx_mutex_set_exists(const arx_mutex_set *set);

/* Forgets all sets at ARMCI_Finalize. Their memory is freed with all other allocations. */
void arx_mutex_sets_stop(void);

void arx_mutex_lock(const arx_mutex_set *set, int index, int proc);
bool arx_mutex_try(const arx_mutex_set *set, int index, int proc);
void arx_mutex_unlock(const arx_mutex_set *set, int index, int proc);
