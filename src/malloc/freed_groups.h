/* This module decides when a group that the program has freed is really destroyed.
 *
 * A freed group stays usable while it owns memory, and for a short while afterwards. Global Arrays
 * needs this: for a read-only array it frees the group first, then frees the array's memory, and
 * then calls a barrier on the group. The number of freed groups that are kept without owning memory
 * is bounded, because each group holds MPI communicators. Neither function of this module is
 * collective. */
#pragma once

#include "procs/group.h"

/* Handles the program's request to free a group. If the group owns no allocation, the function
 * destroys it and returns true. Otherwise it marks the group as freed and returns false. */
bool arx_group_free_when_unused(struct arx_group *group);

/* Records a use of a group that the program has already freed. Call this function after freeing an
 * allocation of such a group. The call may destroy other freed groups that have not been used
 * recently. */
void arx_freed_group_was_used(struct arx_group *group);
