/* This module finds out whether the job has hardware RMA, which means that the network completes
 * puts and gets while their target stays out of MPI. InfiniBand does so, and TCP does not. MPI has
 * no query for this property, so two ranks test it at start-up. A wrong answer costs speed, but
 * never gives wrong data. */
#pragma once

#include "memory/region.h"

/* Returns false if a job with servers should not even make a window to test for hardware RMA. This
 * call is collective. */
bool arx_may_have_hardware_rma(void);

/* Returns whether a job with servers can afford to use RMA on this window. In some windows, the
 * first operation on a target blocks until that target calls MPI. A job with servers must never
 * wait for a target that computes, so it connects every pair of ranks at start-up. In a large job
 * that costs too much, and the result is false unless ARMCI_HARDWARE_RMA is on. */
bool arx_can_afford_to_connect(const struct arx_window *window);

/* Tests whether the network completes puts and gets without the target's help. `words` is an
 * allocation of the world group, with at least three longs on each rank. On a very slow node the
 * test may miss hardware RMA. The test guards against mistaking a progress thread inside MPI for
 * hardware. If ARMCI_HARDWARE_RMA is on or off, the function returns that setting without testing.
 * This call is collective. */
bool arx_has_hardware_rma(const struct arx_allocation *words);
