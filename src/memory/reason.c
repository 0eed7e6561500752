#include "memory/reason.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

ARX_PRINTF(3, 0)
static void record(struct arx_reason *why, bool is_shortage, const char *format, va_list arguments)
{
    if (arx_reason_is_set(why))
        return;
    vsnprintf(why->text, sizeof why->text, format, arguments);
    why->is_shortage = is_shortage;
}

bool arx_explain(struct arx_reason *why, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    record(why, false, format, arguments);
    va_end(arguments);
    return false;
}

bool arx_explain_shortage(struct arx_reason *why, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    record(why, true, format, arguments);
    va_end(arguments);
    return false;
}

bool arx_all_succeeded(const struct arx_group *group, struct arx_reason *why)
{
    int first = arx_reason_is_set(why) ? group->rank : INT_MAX;

    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, group->comm);
    if (first != INT_MAX)
        ARX_MPI_COLLECTIVE(MPI_Bcast, why, sizeof *why, MPI_BYTE, first, group->comm);
    return first == INT_MAX;
}
