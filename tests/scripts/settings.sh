#!/usr/bin/env bash
# Settings in running jobs. tests/unit/settings.c covers how values are read.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
needs_simulated_nodes "settings"
job=(tests/scripts/make_mistake none)

printed_once() { [[ $(grep -cE -- "$1" "$output") == 1 ]]; }

verbose_describes_the_job() {
    passes "2x2,ARMCI_VERBOSE= Yes ,ARMCI_MEMGET_HEAP=2 mb" "${job[@]}" && printed_once '^  MPI: .*(MPI|MVAPICH).*[0-9]' &&
        printed '4 ranks on 2 nodes, in domains of 2' && printed 'window kind: \w+\+shared' &&
        printed ARMCI_MEMGET_HEAP=2097152 &&  printed 'mode: pure RMA'
}

foreign_settings_are_ignored() {
    passes 1x2,ARMCI_NETWORK=ARMCI,ARMCI_DEFAULT_SHMMAX=1,ARMCI_RMA_ATOMICITY=0,COMEX_MAX_NB_OUTSTANDING=x \
        "${job[@]}" && ! printed '^armci'
}

misspellings_are_named() {
    passes 1x2,ARMCI_VERBOSE=1,ARMCI_PROGRES_THREADS=1,armci_shm=0,ARMCI_NETWORK=ARMCI,ARMCI_SHM_LIMIT=1 "${job[@]}" &&
        printed_once 'ARMCI_PROGRES_THREADS is no setting.* ARMCI_PROGRESS_THREAD\?' &&
        printed_once 'armci_shm is no setting.* ARMCI_SHM\?' && printed_once 'ARMCI_NETWORK is ignored' &&
        printed_once 'ARMCI_SHM_LIMIT is ignored' && ! printed 'ARMCI_VERBOSE is'
}

rank_0_wins() {
    # shellcheck disable=SC2016
    passes 1x3,ARMCI_VERBOSE=1 sh -c '[ "${PMI_RANK:-$OMPI_COMM_WORLD_RANK}" = 0 ] && export ARMCI_TOPOLOGY=flat ||
        export ARMCI_SHM=0 ARMCI_PROFILE=1; exec "$@"' - "${job[@]}" && printed 'window kind: shared' &&
        printed_once "ARMCI_SHM differs between ranks; all use rank 0's value, on" &&
        printed_once 'ARMCI_TOPOLOGY differs.* flat' && ! printed 'ARMCI profile'
}

thread_needs_its_level() {
    passes 2x1,ARMCI_PROGRESS_THREAD=on,OMPI_MPI_THREAD_LEVEL=0 tests/api/trap_lock_is_held &&
        printed_once 'without MPI_THREAD_MULTIPLE'
}

honours_mpi_pr() {
    local job=("2x2,ARMCI_VERBOSE=1,GA_NUM_PROGRESS_RANKS_PER_NODE=1,COMEX_EAGER_THRESHOLD=1" examples/put_get)
    succeeds 'mode: 2 hidden server ranks' "${job[@]}" && printed '2 ranks on 2 nodes' &&
        printed_once 'COMEX_EAGER_THRESHOLD is ignored' && ! printed 'PER_NODE is ignored' &&
        succeeds 'mode: pure RMA' "${job[0]},ARMCI_PROGRESS_THREAD=off" "${job[1]}" && printed 'PER_NODE is ignored'
}

check "MPI-PR's variable" honours_mpi_pr
check "ARMCI_VERBOSE" verbose_describes_the_job
check "other ARMCIs' settings" foreign_settings_are_ignored
check "misspelt settings" misspellings_are_named
check "a senseless value" stops 'ARMCI_Init: ARMCI_ORDERING is "loose", but takes one of: default strict' \
    1x2,ARMCI_ORDERING=loose "${job[@]}"
check "a heap that cannot be had" stops 'no memory for ARMCI_MEMGET_HEAP' 1x2,ARMCI_MEMGET_HEAP=900T "${job[@]}"
check "ranks that disagree" rank_0_wins
check "a progress thread that cannot run" thread_needs_its_level
check "the thread level is asked for" succeeds 'mode: 2 server threads' \
    1x2,ARMCI_SHM=0,ARMCI_PROGRESS_THREAD=on,ARMCI_VERBOSE=1 examples/put_get
check "the thread can be turned off" succeeds 'mode: pure RMA' \
    2x1,ARMCI_PROGRESS_THREAD=off,ARMCI_VERBOSE=1,TEST_THREADS=1 tests/api/trap_lock_is_held
check "plain MPI_Init can be given the level" succeeds 'mode: 2 server threads' \
    2x1,ARMCI_VERBOSE=1,TEST_THREADS=1,MPIR_CVAR_DEFAULT_THREAD_LEVEL=MPI_THREAD_MULTIPLE,OMPI_MPI_THREAD_LEVEL=3 \
    examples/put_get
