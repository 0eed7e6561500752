#!/usr/bin/env bash
# The mode of a job that sets nothing, and the rules by which that default does no harm.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
needs_simulated_nodes "the default mode"
export TEST_LIMIT=${TEST_LIMIT:-30}
program=tests/scripts/default_mode
default=TEST_DEFAULT_MODE=1
first=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
open_mpi=$(open_mpi_release)
# This leaves the mode to the library too, but the test launcher selects Open MPI 4's pt2pt.
unasked=ARMCI_PROGRESS_THREAD=
lower=MPIR_CVAR_DEFAULT_THREAD_LEVEL=MPI_THREAD_SINGLE,OMPI_MPI_THREAD_LEVEL=0

# Pure RMA has to make a window, and Open MPI 5 then prints an error of its own if UCX cannot start.
# UCX over TCP sometimes warns in MPI_Finalize that a peer has already gone.
is_quiet() {
    ! grep -v 'UCX  WARN  disconnect failed' "$output" | grep -qE '^armci|WARN|not supported' &&
        { printed '^mode: pure RMA' || ! printed 'OSC UCX'; }
}

# gets LEVEL MODE LAYOUT [CASE]
gets() { passes "$3" $program "${4:-plain}" && printed "^level: $1" && printed "^mode: $2" && is_quiet; }

# level_is LEVEL LAYOUT [COMMAND]...
level_is() { succeeds "^level: $1" "${@:2}" $program only-mpi; }

# faking [FLAG] -- COMMAND...: with fake_node.c preloaded.
faking() {
    local flag=
    if [[ $1 != -- ]]; then flag=$1 && shift; fi
    # shellcheck disable=SC2086
    [[ -f $scratch/fake$flag.so ]] || $MPICC $TEST_CFLAGS -D_GNU_SOURCE $flag -shared -fPIC -o "$scratch/fake$flag.so" \
        "$srcdir/tests/scripts/fake_node.c" -ldl
    TEST_PRELOAD="${TEST_PRELOAD:-} $scratch/fake$flag.so" "${@:2}"
}

starts_no_thread() { gets lower 'shared memory' "$1,$default" && printed '^new threads: 0' && ! printed '^new threads: [^0]'; }
mode_is() { passes "${@:2}" && printed "^mode: $1" && is_quiet; }
child_inherits_nothing() { gets multiple '2 server threads' "2x1,$default" child && ! printed '^child'; }
child_inherits_users() {
    gets multiple '2 server threads' "2x1,$default,MPICH_MAX_THREAD_SAFETY=multiple" child && printed '^child: MPICH_MAX'
}
static_link_gets_threads() {
    link "$MPICC" "$scratch/static" -static-libtool-libs $program.o tests/support/libsupport.la libarmci.la -ldl &&
        mode_is '2 server threads' "2x1,$default" "$scratch/static" plain
}

# hints LAYOUT LINES
hints() {
    stops 'the time limit' "$1" $program killed &&
        (($(grep -c "has waited .* because MPI's own variable.* try ARMCI_PROGRESS_RANKS=1" "$output") == $2))
}

check "two nodes get threads" gets multiple '2 server threads' "2x2,$default"
check_full "also when ARMCI starts MPI" mode_is '2 server threads' "2x1,$default" $program by-armci
check "a target that makes no call is served" passes "2x2,$default" tests/api/progress
if [[ -f .libs/libarmci.a ]]; then check_full "a static link gets threads" static_link_gets_threads; fi
check "off gives pure RMA" gets lower 'pure RMA' 2x1,ARMCI_PROGRESS_THREAD=off
check "hidden ranks leave the level alone" gets lower '2 hidden server ranks' 2x1,ARMCI_PROGRESS_RANKS=1

for layout in 1x2 solo; do check "one node starts no thread, $layout" starts_no_thread $layout; done
check "srun on one node" level_is lower "solo,$default,SLURM_STEP_NUM_NODES=1"
check "srun on two nodes" level_is multiple "solo,$default,SLURM_STEP_NUM_NODES=2"
check_full "mpiexec's word counts, and not that of the step around it" level_is multiple "2x1,$default,SLURM_STEP_NUM_NODES=1"
check "the user's own level stands" gets lower 'pure RMA' "2x1,$default,$lower"
if ((open_mpi >= 5)); then
    check "Open MPI 5 raises a lower request" mode_is '2 server threads' "2x1,$unasked" $program funneled
else
    check "a program that asks for less gets pure RMA" mode_is 'pure RMA' "2x1,$default" $program funneled
fi
check "a child process inherits nothing" child_inherits_nothing
check_full "but it inherits the user's variables" child_inherits_users
check_full "a job that loses time is told during the run, once" hints "1+2,$unasked,$lower" 1
check_full "but not if the user has chosen" hints "2x1,ARMCI_PROGRESS_THREAD=off,$lower" 0

if ((open_mpi > 0)); then
    check "an RDMA device, and a UCX without threads" faking -DUCX_THREAD_MODE=1 -- level_is lower "2x1,$default,FAKE_CARD=1"
    check "an RDMA device, and a UCX with threads" faking -DUCX_THREAD_MODE=2 -- level_is multiple "2x1,$default,FAKE_CARD=1"
    check "Open MPI 6 never meets MPI_Win_allocate" faking -- mode_is 'pure RMA' \
        2x2,FAKE_OPEN_MPI_6=1,ARMCI_SHM=0 $program plain
else
    check "an RDMA device is no obstacle to MPICH" faking -- level_is multiple "2x1,$default,FAKE_CARD=1"
fi
if ((open_mpi == 4)) && [[ -z ${TEST_NETWORK:-} ]]; then
    mkdir -p "$scratch/home/.openmpi"
    echo '  osc = sm,pt2pt' >"$scratch/home/.openmpi/mca-params.conf"
    check "pt2pt keeps the program's windows" gets lower 'pure RMA' "2x1,$unasked" own-window
    check "also from the user's parameter file" gets lower 'pure RMA' "2x1,$default,HOME=$scratch/home" own-window
    check_full "a list that excludes pt2pt" level_is multiple "2x1,$default,OMPI_MCA_osc=^pt2pt"
fi
if ((open_mpi >= 5)); then
    check "hidden ranks do not wake a UCX that cannot start" gets lower '2 hidden' \
        2x1,ARMCI_PROGRESS_RANKS=1
fi

# threads DO VARIABLES [COMMAND]...: with every rank bound to the first processor, unless a command is given.
threads() {
    local binding=(taskset -c "$first")
    if (($# > 2)); then binding=("${@:3}"); fi
    faking -- mode_is ".* on this node they $1" "2x1,$default,$2" "${binding[@]}" $program plain
}
owned=SLURM_CPUS_ON_NODE=$(nproc)
if (($(lscpu -p=core | grep -v '^#' | sort -u | wc -l) > 1 && $(nproc) == $(getconf _NPROCESSORS_ONLN))); then
    check "an idle core of the job's own is polled on" threads poll "$owned,FAKE_IDLE=1"
    check "but not a busy one" threads sleep "$owned,FAKE_IDLE=0"
    check "nor one that may be another job's" threads sleep SLURM_CPUS_ON_NODE=1,FAKE_IDLE=1
    check "nor beside unbound ranks" threads sleep "$owned,FAKE_IDLE=1" env
    check_full "nor with ARMCI_PROGRESS_CPUS=off" threads sleep "$owned,FAKE_IDLE=1,ARMCI_PROGRESS_CPUS=off"
else
    skip "polling without being told" "it needs two cores and no cpuset"
fi

# openmp_leaves_none VARIABLES
openmp_leaves_none() {
    link "$MPICC" "$scratch/openmp" $program.o tests/support/libsupport.la libarmci.la -ldl -Wl,--no-as-needed,-lgomp &&
        passes "2x1,ARMCI_PROGRESS_CPUS=spare,$1" "$scratch/openmp" plain && printed 'finds no processor' && ! printed 'poll on'
}
check "OpenMP's places are not spare" openmp_leaves_none OMP_PROC_BIND=true
check_full "nor are those that its unbound threads need" openmp_leaves_none "OMP_NUM_THREADS=$(nproc)"

# keeps RANKS LAYOUT
keeps() { succeeds '^kept' "$2" $program ranks && [[ $(sed -n 's/^kept //p' "$output" | sort -n | xargs) == "$1" ]] && is_quiet; }
mpi_pr=GA_NUM_PROGRESS_RANKS_PER_NODE spread=GA_PROGRESS_RANKS_DISTRIBUTION
check "MPI-PR's variable hides ranks on one node too" keeps '0 2' "1x4,$mpi_pr=2"
check_full "but not the only rank" keeps 0 "1x1,$mpi_pr=1"
check "MPI-PR's cyclic distribution" keeps '0 1 4 5' "2x4,$mpi_pr=2,${spread}_CYCLIC=1"
check_full "its packed one takes precedence" keeps '0 2' "1x4,$mpi_pr=2,${spread}_CYCLIC=y,${spread}_PACKED=1"

# The sockets provider carries out atomics in a thread of its own, as a network card would.
if [[ $("$(dirname "$(command -v "${LAUNCHER:-mpiexec}")")/mpichversion" 2>&1) =~ ^MPICH.*Device:[^$'\n']*ofi ]]; then
    TEST_NETWORK=ofi check_full "accumulates that a card could do" passes \
        2x1,FI_PROVIDER=sockets,FI_SOCKETS_IFACE=lo,FI_SOCKETS_PE_WAITTIME=0,MPIR_CVAR_CH4_OFI_ENABLE_DATA_AUTO_PROGRESS=1 \
        tests/scripts/mixed_atomics
else
    skip "accumulates that a card could do" "it needs MPICH on libfabric"
fi
