/* This module decides when a short non-blocking call is held back, so that it can share a message
 * with the calls that follow it.
 *
 * Sharing a message saves work at both ends, but a call that is held back makes no progress while
 * the program computes. So the choice depends on what the program does next. Global Arrays starts
 * one call for each owner of a patch and waits for them at once, and loses nothing if they are held
 * back. A program that prefetches computes before it waits, and needs its calls to leave at once.
 * The library expects a program to go on doing what it has done lately. */
#pragma once

#include "base/compiler.h"

/* Only calls that move at most this many bytes are ever held back. */
#define ARX_MAX_HELD_BYTES (2 * ARX_KIB)

/* If a program has made this many short calls to one server without waiting, its further calls are
 * held back whatever it has done before. Those calls would soon run out of credit anyway. */
#define ARX_MAX_CALLS_SENT_SINGLY 32

/* A wait counts as prompt if the program made no pause longer than ARX_MAX_PROMPT_SECONDS after any
 * of the calls that could have been held back. Calls are held back after
 * ARX_PROMPT_WAITS_BEFORE_HOLDING prompt waits in a row. */
#ifdef ARX_TINY_LIMITS
#define ARX_MAX_PROMPT_SECONDS 200e-6
#define ARX_PROMPT_WAITS_BEFORE_HOLDING 1
#else
#define ARX_MAX_PROMPT_SECONDS 5e-6
#define ARX_PROMPT_WAITS_BEFORE_HOLDING 8
#endif

struct arx_wait_history {
    /* The time at which the latest call that could be held back returned. It is 0 if the program
     * has waited since then. */
    double last_call_ended;
    unsigned prompt_waits; /* the number of prompt waits since the last pause */
};

/* Records that the program has come back to the library at time `now`. */
ARX_INLINE void arx_wait_history_note_call(struct arx_wait_history *history, double now)
{
    if (history->last_call_ended != 0 && now - history->last_call_ended > ARX_MAX_PROMPT_SECONDS)
        history->prompt_waits = 0;
}

/* Records that the program has begun a wait, a test or a fence at time `now`. */
ARX_INLINE void arx_wait_history_note_wait(struct arx_wait_history *history, double now)
{
    if (history->prompt_waits < ARX_PROMPT_WAITS_BEFORE_HOLDING)
        history->prompt_waits++;
    arx_wait_history_note_call(history, now);
    history->last_call_ended = 0;
}

ARX_INLINE bool arx_wait_history_expects_prompt_wait(const struct arx_wait_history *history)
{
    return history->prompt_waits == ARX_PROMPT_WAITS_BEFORE_HOLDING;
}
