#include "base/fail.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

ARX_THREAD_LOCAL const char *arx_current_call_name;
struct arx_job_hooks arx_job_hooks;

static const char *bad_argument_hint = "";

ARX_PRINTF(2, 0) static void print_line(const char *suffix, const char *format, va_list arguments)
{
    char text[1024];
    char rank_prefix[32] = "";
    const int rank = arx_job_hooks.rank ? arx_job_hooks.rank() : -1;

    vsnprintf(text, sizeof text, format, arguments);
    if (rank >= 0)
        snprintf(rank_prefix, sizeof rank_prefix, "rank %d: ", rank);
    /* Print the whole line with one call, so that the lines of different ranks do not mix. */
    fprintf(stderr, "armci: %s%s: %s%s\n", rank_prefix,
            arx_current_call_name ? arx_current_call_name : "ARMCI", text, suffix);
}

void arx_warn(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
}

void arx_fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
    arx_abort(1);
}

void arx_fail_bad_argument(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_line(bad_argument_hint, format, arguments);
    va_end(arguments);
    arx_abort(1);
}

void arx_set_bad_argument_hint(const char *cause)
{
    bad_argument_hint = cause;
}

void arx_abort(int code)
{
    const int status = (code & 0xff) != 0 ? code & 0xff : 1;

    fflush(NULL);
    /* Give the MPI launcher time to forward the error message, because the launcher drops any
     * output that it has not forwarded when the job aborts. */
    arx_clock_sleep(0.1);
    if (arx_job_hooks.abort)
        arx_job_hooks.abort(status);
    _exit(status);
}
