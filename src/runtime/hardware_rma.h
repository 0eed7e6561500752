/* Finding out whether the network completes puts and gets while their target stays out of MPI, as
 * InfiniBand does and TCP does not. MPI has no query for that, so two ranks try it at start-up.
 * A wrong answer costs speed, but never gives wrong data. */
#pragma once

#include "memory/region.h"

/* Returns false if a job with servers should not even make a window to test for hardware RMA. This
 * call is collective. */
bool arx_may_have_hardware_rma(void);

/* Beside servers, a window that connects lazily must connect every pair of ranks at start-up. This
 * returns false if the job is too large for that. */
bool arx_can_afford_to_connect(const struct arx_window *window);

/* Collective. `words` is an allocation of the world, with at least three longs on each rank. The
 * answer can be falsely negative on a very slow node, but never falsely positive. */
bool arx_has_hardware_rma(const struct arx_allocation *words);
