/* The self-test tries a kind of window at start-up. Each rank makes a put, an accumulate and a
 * get, on its own node and on another, and the data is checked at both ends. */
#pragma once

#include "memory/allocation.h"

size_t arx_self_test_bytes(void);

/* This call is collective. `slots` is an allocation of the world with arx_self_test_bytes() on each
 * rank. */
bool arx_self_test_passes(const struct arx_allocation *slots);
