/* What differs between MPI libraries: their defects, and what each is quick at. */
#pragma once

#include "base/compiler.h"

/* libfabric injects no more than this on Slingshot. */
#define ARX_LARGEST_INJECTED 256

struct arx_quirks {
    char library[80];        /* its name and version, on one line */
    const char *window_cure; /* what to try when no window can be made */

    bool typed_accumulates;     /* accumulates with derived datatypes are right */
    bool puts_hide_local_flush; /* after a put, a local flush may forget what came before it */
    bool flush_misses_puts;     /* a flush may return before small puts have landed */
    bool gets_overtake_puts;    /* and a get behind them does not make it wait */
    bool notices_madvise;       /* its registration cache forgets pages that we release */
    bool survives_pin_limit;    /* a window that cannot be registered works by messages */
    bool threads_drop_rdma;     /* MPI_THREAD_MULTIPLE may make it fall back to TCP in silence */
    bool sends_at_once;         /* a small operation leaves without any flush */
    bool gets_by_request;  /* a contiguous MPI_Rget is right, and quicker than a get and a flush */
    bool shares_allocated; /* MPI_Win_shared_query may be tried on MPI_Win_allocate */
    bool windows_collide;  /* those made at the same time on a host may get the same memory */
    bool threads_stop_windows; /* without RDMA, MPI_THREAD_MULTIPLE may leave no way to make one */
    bool names_folders;        /* MPI_T says where the files of shared windows go */
    bool loses_any_source;     /* such a receive never ends if its message was there before it */
    bool finalize_hangs;       /* over TCP, unless all ranks close their connections together */

    /* Where the network does not complete puts and gets by itself, a short put takes fewer messages
     * as MPI_REPLACE. */
    bool accumulates_copy_faster;

    /* Accumulates and typed transfers travel as messages, which the target has to answer. Plain
     * ones have a channel of their own, and may overtake them. */
    bool has_two_channels;

    /* How the names of windows begin that queue their operations as messages, or NULL. There, a
     * local flush of one target waits for the unsent gets to all others, a full flush does not wait
     * for results, the first operation on a target waits for a lock, and a get leaks its origin's
     * datatype. */
    const char *deferring_windows;

    /* Likewise for those whose MPI_Accumulate does not return until it has locked the target, and
     * those whose first operation on a target does not until it has looked the target up. */
    const char *blocking_windows[2];
    const char *lazy_windows;

    int max_blocks;       /* in one indexed datatype */
    size_t message_piece; /* contiguous accumulates go faster in pieces this long */
    size_t typed_piece;   /* and so do transfers with a derived datatype at the target */
    size_t long_row;      /* rows this long go faster one by one than under a datatype */
};

ARX_EXTERN struct arx_quirks arx_quirks;

/* From what MPI_Get_library_version and MPI_Get_version (3.1 as 301) say. */
struct arx_quirks arx_quirks_of(const char *library_version, int standard);

void arx_quirks_detect(void);

/* Sets each MPI's variable for the level that plain MPI_Init gives, unless the user has. */
void arx_quirks_default_to_thread_multiple(void);

/* Likewise the network's variables for many waiting messages, and for their registrations. */
void arx_quirks_prepare_for_servers(void);

/* For ARMCI_WORKAROUNDS=off: drops the choices that guard against wrong data. */
void arx_quirks_trust(struct arx_quirks *quirks);
