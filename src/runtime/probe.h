/* Finding out whether the network completes puts and gets without the target. Both are collective.
 */
#pragma once

#include "memory/region.h"

/* False if it is not worth making a window to find out. */
bool arx_may_have_hardware_rma(void);

/* Beside servers, a window that connects lazily has to connect every pair of ranks at start-up. */
bool arx_can_afford_to_connect(const struct arx_window *window);

/* Only a true result is certain. `words` is an allocation of the world with three longs a rank. */
bool arx_has_hardware_rma(const struct arx_allocation *words);
