/* The modes of a job, which say who carries out the operations that a rank cannot do by load and
 * store. runtime/mode.c chooses the mode; the names are here so that lower layers can report it. */
#pragma once

#include <stdbool.h>

enum arx_mode {
    ARX_SHARED_MEMORY,   /* the job is on one node, so there are no such operations */
    ARX_PURE_RMA,        /* MPI's one-sided calls */
    ARX_SERVER_THREADS,  /* server threads, some or all of which sleep when idle */
    ARX_POLLING_THREADS, /* server threads that each poll on a processor of their own */
    ARX_HIDDEN_RANKS,    /* servers in MPI ranks that the program does not see */
};

static inline bool arx_mode_has_threads(enum arx_mode mode)
{
    return mode == ARX_SERVER_THREADS || mode == ARX_POLLING_THREADS;
}
