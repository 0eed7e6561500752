#!/usr/bin/env bash
# ARMCI_TIMEOUT ends a stuck job, and says where it was stuck.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
needs_simulated_nodes "the watchdog"
export TEST_LIMIT=30

# stuck LAYOUT NAME CALL WHAT
stuck() {
    stops "^armci: rank 0: $3: waited longer than ARMCI_TIMEOUT \(2 s\) for $4" "$1,ARMCI_TIMEOUT=2s" \
        tests/scripts/make_mistake "$2"
}

check "in our own barrier" stuck 1x2 stuck-in-barrier ARMCI_Barrier 'a neighbour .* \(rank 1\)'
check "inside an MPI collective" stuck 1x2 stuck-in-mpi armci_msg_lgop MPI_Allreduce
check "on a mutex" stuck 1x2 stuck-on-mutex ARMCI_Lock 'a mutex \(rank 1\)'
check "on a target in another node" stuck 2x1 stuck-on-mutex ARMCI_Lock '.* \(rank 1\)'
check "a healthy job is left alone" passes 2x1,ARMCI_TIMEOUT=20 tests/api/mutexes
