/* A *reason* is a message that tells the user why memory could not be allocated. It contains no
 * pointers, so the rank that failed can send it to other ranks. A reason keeps only the first
 * failure that is recorded in it, because later failures are consequences of the first. */
#pragma once

#include "base/compiler.h"

/* If `text` is the empty string, nothing has failed. */
struct arx_reason {
    char text[384];
    /* True if memory ran out or a memory limit was reached. In that case, retrying with another
     * kind of MPI window will not help. */
    bool is_shortage;
};

static inline void arx_reason_clear(struct arx_reason *why)
{
    why->text[0] = '\0';
    why->is_shortage = false;
}

static inline bool arx_reason_is_set(const struct arx_reason *why)
{
    return why->text[0] != '\0';
}

/* arx_reason_set and arx_reason_set_shortage record a failure in `why`, unless one is recorded
 * already. They always return false, so that a failing function can return their result. */
ARX_COLD ARX_PRINTF(2, 3) bool arx_reason_set(struct arx_reason *why, const char *format, ...);
ARX_COLD ARX_PRINTF(2, 3) bool arx_reason_set_shortage(struct arx_reason *why, const char *format,
                                                       ...);
