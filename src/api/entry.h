/* What the definitions of the public calls have in common: their two names, and the checks of
 * their arguments. */
#pragma once

#include "api/calls.h"
#include "armcix.h"
#include "profile/record.h"
#include "shape/scale.h"

/* Each call is defined under its profiling name, such as PARMCI_Put. Error messages use that
 * name without its first letter. */
#define ARX_ENTER() (arx_call = &__func__[1])
#define ARX_ENTER_RUNNING() (ARX_ENTER(), arx_world_require_running())

/* Defines the public names of one list in calls.h, as weak aliases that a profiler may replace. */
#define ARX_WEAK_NAME(name, twin) extern __typeof__(twin) name __attribute__((weak, alias(#twin)));
#define ARX_WEAK_UPPER(name) ARX_WEAK_NAME(name, P##name)
#define ARX_WEAK_LOWER(name) ARX_WEAK_NAME(name, p##name)
#define ARX_PUBLISH(topic) topic(ARX_WEAK_UPPER, ARX_WEAK_LOWER)

/* Reads a constant such as ARMCI_ACC_DBL. A program may pass either our value, which counts from
 * 0, or legacy ARMCI's, which `legacy` lists in the same order. Returns our value. */
ARX_INLINE int arx_constant(int value, const int *legacy, int count, const char *name,
                            const char *choices)
{
    if (ARX_LIKELY(value >= 0 && value < count))
        return value;
    for (int position = 0; position < count; position++)
        if (legacy[position] == value)
            return position;
    arx_fail("%s is %d, but must be %s", name, value, choices);
}

ARX_INLINE struct arx_scale arx_scale_argument(int type, const void *factor)
{
#define ARX_LEGACY_NUMBER(name, T, parts, part, mpi_type, number) number,
    static const int legacy[] = {ARX_EACH_TYPE(ARX_LEGACY_NUMBER)};

    return (struct arx_scale){
        (enum arx_type)arx_constant(type, legacy, ARX_TYPES, "type", "one of ARMCI_ACC_*"), factor};
}

/* Returns the group that a caller's ARMCI_Group stands for. */
struct arx_group *arx_group_argument(const ARMCI_Group *group);
/* Like arx_group_argument, but ends the job unless the caller is a member of the group. */
struct arx_group *arx_own_group_argument(const ARMCI_Group *group);
