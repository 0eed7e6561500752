#!/usr/bin/env bash
# The servers' weak spots, and how they start and end. The API tests run on servers too.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
needs_simulated_nodes "servers"
traps=tests/scripts/server_traps
ranks=ARMCI_PROGRESS_RANKS=1
thread=ARMCI_PROGRESS_THREAD=1
low_eager_limit=UCX_RNDV_THRESH=8192,OMPI_MCA_btl_tcp_eager_limit=8192,OMPI_MCA_btl_tcp_rndv_eager_limit=8192
small_sockets=UCX_TCP_SNDBUF=44k,UCX_TCP_RCVBUF=64k,OMPI_MCA_btl_tcp_sndbuf=45056,OMPI_MCA_btl_tcp_rcvbuf=65536

# runs_as PATTERN LAYOUT [PROGRAM]: a program that calls plain MPI_Init gets that level and mode.
runs_as() { passes "$2" "${3:-$traps}" plain-mpi-init && printed "^level $1" && ! printed 'variable is not supported'; }

static_link_gets_the_level() {
    link "$MPICC" "$scratch/static" -static-libtool-libs tests/scripts/server_traps.o \
        tests/support/libsupport.la libarmci.la -ldl &&
        runs_as 'multiple; 2 server threads' "2x1,$thread" "$scratch/static"
}

users_level_wins() {
    runs_as 'lower; pure RMA' "2x1,ARMCI_PROGRESS_THREAD=on,MPIR_CVAR_DEFAULT_THREAD_LEVEL=MPI_THREAD_SINGLE,OMPI_MPI_THREAD_LEVEL=0" &&
        printed 'without MPI_THREAD_MULTIPLE'
}

too_few_ranks() {
    stops "$1 is 1, which needs at least 2 ranks on each node, but one has 1" 2+1 env "$1=1" $traps plain-mpi-init
}

killed_server_ends_the_job() {
    run_once "2x1,$ranks" $traps killed-server
    ((status != 0)) && ! timed_out && printed '^losing the server' && ! printed '^PASSED|^FAILED' &&
        ! printed 'Segmentation fault|Bus error|Assertion'
}

for host in $ranks $thread; do
    check "callers that stall, $host" passes "7+1,$host,$low_eager_limit" $traps stalled-callers
    check_full "absent callers hold the buffers, $host" passes "14+1,$host,STRICT_MPI=1" tests/scripts/absent_callers
    check_full "a hundred restarts, $host" passes "2x2,$host" $traps restarts
    check "a million accumulates from each rank, $host" passes "2+1,$host" $traps flood
    sed -n 's/^MEASURED /# /p' "$output"
    check "no window is needed, $host" passes "2x2,$host,TEST_STOCK_MPI=1" tests/api/trap_lock_is_held
    check "every window fails, $host" passes "2x1,$host,STRICT_MPI=1,STRICT_MPI_FAULTS=fail-create" \
        tests/api/trap_lock_is_held
done
check "a server takes its owners' locks" passes "2x1,$ranks" tests/scripts/served_locks
check "a saturated server" passes 1x1 tests/scripts/saturated_server
check "flow control" passes "2x1,$ranks" $traps flow-control
check "flow control in a large job" passes "2x1,$ranks" tests/scripts/large_job_credit
sed -n 's/^MEASURED /# /p' "$output"
check "a node combines its adds to a counter" passes "16+1,$ranks" $traps contended-counter
sed -n 's/^MEASURED /# /p' "$output"
check "a hot block" passes 1x1 tests/scripts/hot_block
check "blocking puts arrive through small sockets" passes "2x1,$ranks,$small_sockets" $traps unsent-tail
check "a put by RMA arrives" passes "2x1,$ranks,ARMCI_HARDWARE_RMA=on,STRICT_MPI=1" $traps put-by-rma
for mode in $ranks ARMCI_PROGRESS_THREAD=off; do
    if [[ $mode == *=off ]] && (($(open_mpi_release) >= 5)); then
        skip "waiting threads stop no others, $mode" "a flush in this MPI waits for all targets; see doc/mpi.md"
    else
        check "waiting threads stop no others, $mode" passes "3x1,$mode,TEST_THREADS=1" $traps waiting-threads
    fi
done
check "the first RMA to a rank" passes "3x1,$ranks,ARMCI_HARDWARE_RMA=on" $traps first-rma
check "held calls leave during a loop of RMA" passes "3x1,$ranks,ARMCI_HARDWARE_RMA=on" $traps held-calls
check "a long accumulate" passes "2x1,$ranks,ARMCI_HARDWARE_RMA=on" $traps long-accumulate
check "a paused server" passes "2x1,$ranks,ARMCI_HARDWARE_RMA=on" tests/scripts/paused_server
check "hidden ranks return from ARMCI_Init_mpi_comm" passes "2x1,$ranks" $traps returning
check "a killed server" killed_server_ends_the_job
check_full "a stopped server" stops 'ARMCI_Rmw: waited longer .* for the server in MPI rank 3 .*\(rank 1\)' \
    "2x1,$ranks,ARMCI_TIMEOUT=3" $traps stopped-server
for name in ARMCI_PROGRESS_RANKS GA_NUM_PROGRESS_RANKS_PER_NODE; do check "too few ranks for $name" too_few_ranks $name; done

check "one variable gives threads" runs_as 'multiple; 2 server threads; nothing goes by RMA' "2x2,$thread"
check "blocks of a node" runs_as 'multiple; 3 server threads' "3+1,$thread,ARMCI_RANKS_PER_THREAD=2"
check "hidden ranks need no level" runs_as 'lower; 2 hidden server ranks' "2x1,$ranks,$thread"
check "one node keeps every rank" runs_as 'lower; shared memory' "1x2,$ranks"
check "the user's own level wins" users_level_wins
if [[ -f .libs/libarmci.a ]]; then check "a static link gets the level" static_link_gets_the_level; fi
