/* This module implements ARMCI's mutexes, which a group creates in sets. Each mutex is a ticket
 * lock (see channel/ticket.h) in one word of the memory of the rank that hosts it, so ranks get the
 * mutex in order of arrival. Unlocking first completes all of the caller's operations at their
 * targets. */
#pragma once

#include "memory/allocation.h"

struct armcix_mutex_hdl_s {
    struct arx_group *group;
    struct arx_allocation *words; /* the mutexes' words; NULL if no member hosts a mutex */
    int member_count;
    /* holds[member][index] records whether this process holds mutex `index` of that member. */
    struct arx_mutex_hold **holds;
    struct armcix_mutex_hdl_s *next;
};
typedef struct armcix_mutex_hdl_s arx_mutex_set;

/* The set that ARMCI_Create_mutexes has created, or NULL. */
ARX_EXTERN arx_mutex_set *arx_default_mutexes;

/* Creates a set in which the caller hosts `count` mutexes. This call is collective over `group`. If
 * memory is short, it returns NULL on every member. */
arx_mutex_set *arx_mutex_set_create(struct arx_group *group, size_t count);
void arx_mutex_set_destroy(arx_mutex_set *set);

bool arx_mutex_set_exists(const arx_mutex_set *set);

/* Frees the records of all sets at ARMCI_Finalize. The mutexes' words are not freed here, but
 * together with all other allocations. */
void arx_mutex_sets_stop(void);

void arx_mutex_lock(const arx_mutex_set *set, int index, int proc);
bool arx_mutex_try_lock(const arx_mutex_set *set, int index, int proc);
void arx_mutex_unlock(const arx_mutex_set *set, int index, int proc);
/* Works like arx_mutex_unlock, but leaves it to the caller to complete its operations first. */
void arx_mutex_release(const arx_mutex_set *set, int index, int proc);
