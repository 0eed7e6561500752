/* This file defines the public calls that report the library's version, mode and counters, and the
 * timer. */
#include "api/entry.h"

#include "base/text.h"
#include "memory/arena.h"
#include "runtime/mode.h"

#include <strings.h>

const char *PARMCIX_Version(void)
{
    return ARMCI_RMA_VERSION;
}

const char *PARMCIX_Window_kind(void)
{
    ARX_ENTER_RUNNING();
    return arx_window_kind_name(arx_arenas.kind);
}

const char *PARMCIX_Mode(void)
{
    ARX_ENTER_RUNNING();
    return arx_mode_description();
}

long long PARMCIX_Counter(const char *name)
{
    long long value = -1;

    ARX_ENTER();
    arx_require_pointer(name, "name");
    char *trimmed = arx_text_trim(name);
    for (int counter = 0; counter < ARX_COUNTER_COUNT; counter++)
        if (strcasecmp(trimmed, arx_counter_names[counter]) == 0)
            value = atomic_load_explicit(&arx_counters[counter], memory_order_relaxed);
    free(trimmed);
    return value;
}

double parmci_timer(void)
{
    return arx_clock_now();
}

ARX_DEFINE_PUBLIC_NAMES(ARX_QUERY_CALLS)
