/* This header holds what the definitions of all public calls share. Its macros record which call is
 * running and define each call's public name. Its functions check and convert arguments, and end
 * the job if an argument is not valid. */
#pragma once

#include "api/calls.h"
#include "armcix.h"
#include "profile/record.h"
#include "shape/scale.h"

/* ARX_ENTER records the name of the current public call for error messages. Each call is defined
 * under its profiling name, such as PARMCI_Put, so the macro skips the first letter of the
 * function's name. ARX_ENTER_RUNNING also ends the job if the library is not running. */
#define ARX_ENTER() (arx_current_call_name = &__func__[1])
#define ARX_ENTER_RUNNING() (ARX_ENTER(), arx_world_require_running())

/* ARX_DEFINE_PUBLIC_NAMES defines the public name of every call in one list of calls.h. A public
 * name is a weak alias of the call's profiling name, so that a profiler can replace it. */
#define ARX_WEAK_NAME(name, profiling_name) \
    extern __typeof__(profiling_name) name __attribute__((weak, alias(#profiling_name)));
#define ARX_WEAK_NAME_UPPER_P(name) ARX_WEAK_NAME(name, P##name)
#define ARX_WEAK_NAME_LOWER_P(name) ARX_WEAK_NAME(name, p##name)
#define ARX_DEFINE_PUBLIC_NAMES(call_list) call_list(ARX_WEAK_NAME_UPPER_P, ARX_WEAK_NAME_LOWER_P)

/* Checks an argument that is a constant such as ARMCI_ACC_DBL, and returns this library's value for
 * that constant, from 0 to `count` - 1. A program may pass either that value or the value that the
 * original ARMCI library used; `legacy_values` lists the original values in the same order. Any
 * other value ends the job, with a message that shows `name` and `choices`. */
ARX_INLINE int arx_constant_argument(int value, const int *legacy_values, int count,
                                     const char *name, const char *choices)
{
    if (ARX_LIKELY(value >= 0 && value < count))
        return value;
    for (int position = 0; position < count; position++)
        if (legacy_values[position] == value)
            return position;
    arx_fail("%s is %d, but must be %s", name, value, choices);
}

ARX_INLINE struct arx_scale arx_scale_argument(int type, const void *factor)
{
#define ARX_LEGACY_NUMBER(name, T, parts, part, mpi_type, number) number,
    static const int legacy_values[] = {ARX_EACH_TYPE(ARX_LEGACY_NUMBER)};

    return (struct arx_scale){(enum arx_type)arx_constant_argument(type, legacy_values,
                                                                   ARX_TYPE_COUNT, "type",
                                                                   "one of ARMCI_ACC_*"),
                              factor};
}

/* Returns the library's record of the group that the program's ARMCI_Group handle refers to. Ends
 * the job if the handle refers to no group. */
struct arx_group *arx_group_argument(const ARMCI_Group *group);
/* Works like arx_group_argument, but also ends the job if the calling rank is not a member of the
 * group. */
struct arx_group *arx_own_group_argument(const ARMCI_Group *group);
