/* What differs between MPI libraries: their defects, and what each is quick at.
 *
 * The rest of the library tests these properties, and never the name of an MPI. An MPI that the
 * table does not know gets every workaround that is harmless. doc/mpi.md describes each defect. */
#pragma once

#include "base/compiler.h"

/* The largest put that libfabric sends inline on Slingshot. A get can overtake such a put. */
#define ARX_LARGEST_INJECTED 256

struct arx_quirks {
    char library[80];        /* its name and version, on one line */
    const char *window_cure; /* what the user should try when no window can be made */

    /* MPI_Win_allocate crashes, where MPI_Win_create returns an error, when MPI has run out of
     * communicators. Malloc then first checks that it can duplicate one. */
    bool allocate_needs_communicator;

    /* The variable, and its value, that make plain MPI_Init grant MPI_THREAD_MULTIPLE. */
    const char *level_variable, *level_value;

    bool mixes_atomics;    /* the card does some accumulates and the processor others, which race */
    bool allocate_crashes; /* MPI_Win_allocate is unusable where a node has several ranks */
    bool windows_complain; /* without an RDMA device, trying for a window prints errors */
    bool ends_at_exit;     /* MPI disconnects from its launcher in an exit handler */

    bool typed_accumulates;     /* accumulates with derived datatypes give correct results */
    bool puts_hide_local_flush; /* after a put, a local flush may forget what came before it */
    bool flush_misses_puts;     /* a flush may return before small puts have landed */
    bool gets_overtake_puts;    /* a get can overtake a small put */
    bool notices_madvise;       /* the registration cache forgets pages that we release */
    bool survives_pin_limit;    /* a window that cannot be registered works by messages */
    bool threads_drop_rdma;     /* MPI_THREAD_MULTIPLE may silently move the job to TCP */
    bool sends_at_once;         /* a small operation leaves without any flush */
    bool gets_by_request;  /* a contiguous MPI_Rget is right, and quicker than a get and a flush */
    bool shares_allocated; /* MPI_Win_shared_query may be tried on MPI_Win_allocate */
    bool windows_collide;  /* windows made at the same time on a host may get the same memory */
    bool threads_stop_windows; /* over TCP, no window can be made at MPI_THREAD_MULTIPLE */
    bool names_folders;        /* MPI_T says where the files of shared windows go */
    bool loses_any_source;     /* a wildcard receive can miss a message that came before it */
    bool finalize_hangs;       /* MPI_Finalize can hang over TCP; see procs/finalize.c */

    /* Accumulates, and transfers with derived datatypes, travel as messages that the target has to
     * answer. Contiguous puts and gets take another route, and may overtake them. */
    bool has_two_channels;

    /* Open MPI begins a window's name with the name of the component that made it. This is the
     * component that queues operations as messages, or NULL. In its windows, a local flush of one
     * target waits for the unsent gets to all others, a full flush does not wait for results, the
     * first operation on a target waits for a lock, and a get leaks its origin's datatype. */
    const char *deferring_windows;

    /* The components whose MPI_Accumulate does not return until it has locked the target. */
    const char *blocking_windows[2];

    /* The component whose first operation on a target waits until it has looked the target up. */
    const char *lazy_windows;

    int max_blocks;       /* the most blocks that one indexed datatype may have */
    size_t message_piece; /* accumulates, and transfers with a datatype, go in pieces this long */
    size_t long_row;      /* rows this long go faster one by one than under a datatype */
};

ARX_EXTERN struct arx_quirks arx_quirks;

/* Looks an MPI up by what MPI_Get_library_version and MPI_Get_version say (3.1 as 301). */
struct arx_quirks arx_quirks_of(const char *library_version, int standard);

/* Sets arx_quirks for the MPI of this process, which need not be running. */
void arx_quirks_detect(void);

/* For ARMCI_WORKAROUNDS=off: drops the choices that guard against wrong data. */
void arx_quirks_trust(struct arx_quirks *quirks);
