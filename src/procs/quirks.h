/* This module describes what differs between MPI libraries: their defects, and which operations
 * each is quick at.
 *
 * The rest of the library tests these properties instead of the name of an MPI. An MPI that this
 * module does not know gets every workaround that is harmless. doc/mpi.md describes each defect. */
#pragma once

#include "base/compiler.h"

/* The size in bytes of the largest put that libfabric sends inline on Slingshot. A later get can
 * overtake such a put. */
#define ARX_MAX_INJECTED_PUT_BYTES 256

struct arx_quirks {
    char library[80];                  /* the MPI library's name and version, on one line */
    const char *window_failure_advice; /* what the user should try when no window can be made */

    /* When MPI has run out of communicators, MPI_Win_allocate crashes, whereas MPI_Win_create
     * returns an error. If this flag is set, Malloc checks that it can still duplicate a
     * communicator before it calls MPI_Win_allocate. */
    bool win_allocate_needs_communicator;

    /* The name and value of the environment variable that makes plain MPI_Init grant
     * MPI_THREAD_MULTIPLE. */
    const char *thread_level_variable, *thread_multiple_value;

    /* MPI lets the network card carry out some accumulates and the processor carry out others, and
     * the two kinds can lose each other's updates. */
    bool mixes_atomics;
    bool win_allocate_crashes; /* MPI_Win_allocate is unusable where a node has several ranks */
    /* On a node without an RDMA device, MPI prints errors at each attempt to make a window. */
    bool window_attempt_prints_errors;
    bool disconnects_in_exit_handler; /* MPI disconnects from its launcher in an exit handler */

    /* Accumulates with derived datatypes give correct results. */
    bool derived_type_accumulates_work;
    /* A local flush that follows a put may fail to complete the operations before that put. */
    bool local_flush_unreliable_after_put;
    bool flush_misses_puts;  /* a flush may return before small puts have landed */
    bool gets_overtake_puts; /* a get can overtake a small put */
    /* MPI's registration cache forgets the pages that the library releases with madvise. */
    bool notices_madvise;
    /* If MPI cannot pin a window's memory, it carries out the window's operations by messages. */
    bool survives_pin_limit;
    /* MPI_THREAD_MULTIPLE may silently move the job to TCP. */
    bool thread_multiple_may_disable_rdma;
    /* MPI sends a small operation at once, and does not hold it back until a flush. */
    bool sends_at_once;
    /* MPI_Rget of contiguous bytes works correctly, and is quicker than MPI_Get and a flush. */
    bool prefers_rget;
    /* MPI_Win_shared_query may be called on a window from MPI_Win_allocate, as MPI 4.1 allows. */
    bool can_query_allocated_window;
    /* Windows that are made at the same time on a host may get the same memory. */
    bool concurrent_windows_collide;
    /* Over TCP, no window can be made at MPI_THREAD_MULTIPLE. */
    bool thread_multiple_prevents_windows;
    /* MPI_T can be asked which folders hold the files behind shared windows. */
    bool mpi_t_reports_window_folders;
    /* A receive from MPI_ANY_SOURCE can miss a message that arrived before the receive was
     * posted. */
    bool any_source_receives_miss_messages;
    bool finalize_hangs; /* MPI_Finalize can hang over TCP; see procs/finalize.c */

    /* MPI has two routes for one-sided operations. Accumulates, and transfers with derived
     * datatypes, travel as messages that the target has to answer. Contiguous puts and gets take
     * the other route, and may overtake those messages. */
    bool has_two_rma_routes;

    /* The name of the Open MPI component that queues one-sided operations as messages, or NULL.
     * Open MPI begins a window's name with the name of the component that made the window, which is
     * how the library recognises such windows. They have four defects. A local flush of one target
     * waits for the unsent gets to all other targets. A full flush does not wait for fetched
     * results. The first operation on a target waits for a lock. A get leaks its origin
     * datatype. */
    const char *message_queue_component;

    /* The names of the Open MPI components whose MPI_Accumulate does not return until it has locked
     * the target. */
    const char *blocking_accumulate_components[2];

    /* The name of the Open MPI component whose first operation on a target blocks while the
     * component fetches the target's connection details, or NULL. */
    const char *lazy_connection_component;

    /* This is Debian's or Ubuntu's Open MPI 4, which takes its parameters from /etc/openmpi. */
    bool reads_debian_parameters;

    /* The name of the Open MPI component that can crash in a compare-and-swap of 64 bits, or NULL.
     */
    const char *crashing_compare_swap_component;

    int max_blocks; /* the most blocks that one indexed datatype may have */
    /* Accumulates, and transfers with a derived datatype, are cut into pieces of at most this many
     * bytes. */
    size_t max_piece_bytes;
    /* If the rows of a strided transfer have at least this many bytes, one MPI call for each row is
     * faster than one call with a derived datatype. */
    size_t row_by_row_min_bytes;
};

ARX_EXTERN struct arx_quirks arx_quirks;

/* Returns the properties of an MPI. `library_version` is the text from MPI_Get_library_version, and
 * `standard` is the version from MPI_Get_version as 100 * major + minor, so 301 for MPI 3.1. */
struct arx_quirks arx_quirks_of(const char *library_version, int standard);

/* Sets arx_quirks for the MPI library that this process uses. MPI need not be running. */
void arx_quirks_detect(void);

/* Switches off the workarounds that guard against wrong data, as ARMCI_WORKAROUNDS=off requests. */
void arx_quirks_disable_workarounds(struct arx_quirks *quirks);
