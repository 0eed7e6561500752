#!/usr/bin/env bash
# The self-test and the fallback between kinds of window under injected faults, and served windows.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
needs_simulated_nodes "window faults"

faulty() { echo "$1,ARMCI_VERBOSE=1,STRICT_MPI=1,STRICT_MPI_FAULTS=$2"; }

# settles_on KIND LAYOUT FAULTS
settles_on() { passes "$(faulty "$2" "$3")" tests/api/trap_lock_is_held && printed "window kind: $1$"; }

gives_up() { stops "no kind of window works .*$3" "$(faulty "$1" "$2")" tests/api/trap_lock_is_held; }

self_test_finds_misplaced_data() { settles_on create 2x1 misplace-allocate && printed 'gave wrong data'; }

later_failure_fails_the_malloc() {
    passes "$(faulty 2x1 fail-allocate+fail-later)" tests/scripts/allocate 8 refused &&
        printed 'ARMCI_Malloc: cannot allocate .* MPI_Win_allocate failed'
}

# A window that the other ranks have got cannot be freed, and MPI may say so when it ends.
one_rank_fails() {
    run "$(faulty 2x1 fail-allocate+fail-on-one)" tests/api/trap_lock_is_held
    printed '^PASSED [1-9]' && printed 'failed on rank 1' && printed 'window kind: create$'
}

check "allocate fails" settles_on create 2x1 fail-allocate
check "allocate fails on one rank" one_rank_fails
check "allocate misplaces data" self_test_finds_misplaced_data
for host in ARMCI_PROGRESS_{RANKS,THREAD}=1; do
    check "RMA beside servers misplaces data, $host" settles_on server "2x1,$host,ARMCI_HARDWARE_RMA=on" misplace-create
done
check "create fails" settles_on 'allocate(\+shared)?' 2x2,ARMCI_USE_WIN_ALLOCATE=0 fail-create
check "everything fails" gives_up 2x1 fail-allocate+fail-create 'MPI_Win_create failed'
check "the separate model" gives_up 2x1 separate MPI_WIN_SEPARATE
check "a later failure" later_failure_fails_the_malloc
# STRICT_MPI_NAME is exported because it has spaces.
if [[ $("${LAUNCHER:-mpiexec}" --version 2>&1) =~ Open\ ?(MPI|RTE)\)\ 4 ]]; then
    STRICT_MPI_NAME="FUJITSU MPI Library 4.0.0 (4.0.1fj4.0.0)" \
        check "disjoint groups on Open MPI 4 under another name" passes 1x4,ARMCI_SHM=0,STRICT_MPI=1 tests/api/groups
fi
for layout in 2x1 2x1,ARMCI_PROGRESS_RANKS=1; do
    check "no communicator is left, $layout" passes $layout tests/scripts/no_communicators
done
for layout in 2x1 2x2; do check "windows handed to a server, $layout" passes $layout tests/scripts/served_windows; done
for layout in 2x1 2x2; do check "pinned windows keep their pages, $layout" passes $layout tests/rdma/network_card pinned-windows; done
check "a thread in MPI is not taken for hardware RMA" \
    passes 2x1,TEST_THREADS=1,ARMCI_PROGRESS_THREAD=off tests/rdma/network_card thread-in-mpi
if [[ $($LAUNCHER --version) == *HYDRA* ]]; then
    skip "an MPI that would not notice released pages" "MPICH hangs at the end under another name"
else
    check "an MPI that would not notice released pages" \
        passes "2x1,ARMCI_PROGRESS_RANKS=1,STRICT_MPI=1,STRICT_MPI_NAME=MVAPICH2 Version 2.3.7" tests/rdma/network_card no-release
fi
check "a compare-and-swap waits for no other rank" passes 1x3,ARMCI_SHM=0,ARMCI_USE_WIN_ALLOCATE=0 tests/api/busy_target
