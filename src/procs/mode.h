/* This header names the modes in which a job can run. The mode says what carries out the operations
 * that a rank cannot do by its own loads and stores. runtime/mode.c chooses the mode; the names are
 * defined here so that lower layers can report it. */
#pragma once

#include <stdbool.h>

enum arx_mode {
    ARX_SHARED_MEMORY,   /* the job is on one node, and uses only loads and stores */
    ARX_PURE_RMA,        /* there are no servers; MPI's one-sided calls do the work */
    ARX_SERVER_THREADS,  /* server threads, some or all of which sleep when idle */
    ARX_POLLING_THREADS, /* server threads that each poll on a processor of their own */
    ARX_HIDDEN_RANKS,    /* servers in MPI ranks that the program does not see */
};

static inline bool arx_mode_has_threads(enum arx_mode mode)
{
    return mode == ARX_SERVER_THREADS || mode == ARX_POLLING_THREADS;
}
