/* Stands between the library and the system, by defining functions of the C library. */
#ifndef MOCK_SYSTEM_H
#define MOCK_SYSTEM_H

#include <stdatomic.h>
#include <stdbool.h>

/* As on Linux before 5.14, which can neither populate nor collapse pages. */
extern bool mock_old_kernel;

extern atomic_long mock_msync_calls;

/* Collective. From here on, the usage of a control group is what the ranks have taken since. */
void mock_start_charging(void);

#endif
