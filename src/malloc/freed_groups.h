/* Decides when a group that the program has freed is really destroyed.
 *
 * Global Arrays frees the group of a read-only array first, then the array's memory, and then
 * passes a barrier on the group. So a freed group lives on while it owns memory, and for a short
 * while afterwards. Only a bounded number of such groups is kept, because each holds communicators.
 * Both functions are local. */
#pragma once

#include "procs/group.h"

/* Frees a group for the program. Returns true if it was destroyed at once, because it owned no
 * allocation. */
bool arx_group_free_when_unused(struct arx_group *group);

/* Call this after a Free in a group that has been freed. It may destroy other freed groups. */
void arx_freed_group_was_used(struct arx_group *group);
