/* A reason says why memory could not be had, in words for the user. It is plain data, so the rank
 * that failed can send it to the others. The first failure is kept, since later ones follow from
 * it. */
#pragma once

#include "base/compiler.h"

/* An empty text means that nothing has failed. */
struct arx_reason {
    char text[384];
    bool is_shortage; /* memory or a limit on it ran out, so another kind of window will not help */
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

/* arx_explain and arx_explain_shortage record a failure in `why`, unless one is recorded already.
 * They always return false, so that a failing function can return their result. */
ARX_COLD ARX_PRINTF(2, 3) bool arx_explain(struct arx_reason *why, const char *format, ...);
ARX_COLD ARX_PRINTF(2, 3) bool arx_explain_shortage(struct arx_reason *why, const char *format,
                                                    ...);
