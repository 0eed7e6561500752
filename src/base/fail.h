/* Warnings, and errors that end the job. Every message is one line that names the rank and the
 * public call, and an error always ends the job with a status other than 0. */
#pragma once

#include "base/compiler.h"

/* The name of the public call that this thread is in. Each call sets it on entry. */
ARX_EXTERN ARX_THREAD_LOCAL const char *arx_call;

/* This layer does not know MPI, so procs/world.c supplies these functions. */
struct arx_job_hooks {
    /* Returns the caller's rank, or -1 if the caller has none yet. */
    int (*rank)(void);
    /* Ends all of the job's processes. */
    void (*abort)(int status);
};
ARX_EXTERN struct arx_job_hooks arx_job_hooks;

/* Each prints one line: "armci: rank R: CALL: text". */
ARX_COLD ARX_PRINTF(1, 2) void arx_warn(const char *format, ...);
ARX_COLD ARX_PRINTF(1, 2) _Noreturn void arx_fail(const char *format, ...);

/* Like arx_fail, for a rank or an address that is not valid. When some MPI ranks are hidden from
 * the program to act as servers, such a mistake has a likely cause. arx_refuse appends that cause,
 * as set by arx_set_refusal_cause, to the message. */
ARX_COLD ARX_PRINTF(1, 2) _Noreturn void arx_refuse(const char *format, ...);
void arx_set_refusal_cause(const char *cause);

/* Ends the job with the low 8 bits of `code` as its status, or with 1 if those are 0. */
ARX_COLD _Noreturn void arx_abort(int code);

static inline void arx_require_pointer(const void *pointer, const char *name)
{
    if (ARX_UNLIKELY(pointer == NULL))
        arx_refuse("%s is NULL", name);
}

static inline size_t arx_require_size(long value, const char *name)
{
    if (ARX_UNLIKELY(value < 0))
        arx_fail("%s is %ld, but cannot be negative", name, value);
    return (size_t)value;
}
