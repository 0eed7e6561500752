/* This module prints warnings, and errors that end the job. Every message is one line that names
 * the rank and the public call. An error always ends the job with a non-zero exit status. */
#pragma once

#include "base/compiler.h"

/* arx_current_call_name is the name of the public call that this thread is executing. Each public
 * call sets it on entry, and error messages print it. */
ARX_EXTERN ARX_THREAD_LOCAL const char *arx_current_call_name;

/* This layer does not call MPI, so procs/world.c supplies the two functions that need MPI. */
struct arx_job_hooks {
    /* Returns the caller's rank, or -1 if the caller has none yet. */
    int (*rank)(void);
    /* Ends all of the job's processes. */
    void (*abort)(int status);
};
ARX_EXTERN struct arx_job_hooks arx_job_hooks;

/* arx_warn and arx_fail print one line of the form "armci: rank R: CALL: text". arx_fail then ends
 * the job. */
ARX_COLD ARX_PRINTF(1, 2) void arx_warn(const char *format, ...);
ARX_COLD ARX_PRINTF(1, 2) _Noreturn void arx_fail(const char *format, ...);

/* arx_fail_bad_argument works like arx_fail, but appends the text that was last given to
 * arx_set_bad_argument_hint. Use it when the program has passed a rank or an address that is not
 * valid. When some MPI ranks are hidden from the program to act as servers, the hiding is the
 * likely cause of such a mistake, and the appended text tells the user so. */
ARX_COLD ARX_PRINTF(1, 2) _Noreturn void arx_fail_bad_argument(const char *format, ...);
void arx_set_bad_argument_hint(const char *cause);

/* Ends the job. The exit status is the low 8 bits of `code`, or 1 if all of those bits are 0. */
ARX_COLD _Noreturn void arx_abort(int code);

static inline void arx_require_pointer(const void *pointer, const char *name)
{
    if (ARX_UNLIKELY(pointer == NULL))
        arx_fail_bad_argument("%s is NULL", name);
}

static inline size_t arx_require_size(long value, const char *name)
{
    if (ARX_UNLIKELY(value < 0))
        arx_fail("%s is %ld, but cannot be negative", name, value);
    return (size_t)value;
}
