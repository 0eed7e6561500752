/* This module tests a kind of window at start-up, before the job relies on it. Each rank makes a
 * put, an accumulate and a get to a rank on its own node and to a rank on another node. Both the
 * origin and the target check the data. */
#pragma once

#include "memory/allocation.h"

size_t arx_self_test_bytes(void);

/* Runs the self-test, and returns whether all ranks saw correct data. `slots` is an allocation of
 * the world group with arx_self_test_bytes() on each rank. This call is collective. */
bool arx_self_test_passes(const struct arx_allocation *slots);
