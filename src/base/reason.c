#include "base/reason.h"

#include <stdarg.h>
#include <stdio.h>

ARX_PRINTF(3, 0)
static void record_first_failure(struct arx_reason *why, bool is_shortage, const char *format,
                                 va_list arguments)
{
    if (arx_reason_is_set(why))
        return;
    vsnprintf(why->text, sizeof why->text, format, arguments);
    why->is_shortage = is_shortage;
}

bool arx_reason_set(struct arx_reason *why, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    record_first_failure(why, false, format, arguments);
    va_end(arguments);
    return false;
}

bool arx_reason_set_shortage(struct arx_reason *why, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    record_first_failure(why, true, format, arguments);
    va_end(arguments);
    return false;
}
