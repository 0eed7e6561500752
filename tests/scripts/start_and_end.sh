#!/usr/bin/env bash
# Jobs that start or end in unusual ways, in each mode.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
needs_simulated_nodes "starts and ends"
export TEST_LIMIT=${TEST_LIMIT:-40}
program=tests/scripts/start_and_end
ranks=ARMCI_PROGRESS_RANKS=1
thread=ARMCI_PROGRESS_THREAD=1

# says PATTERN LAYOUT CASE, and its opposite
says() { passes "$2" $program "$3" && printed "$1"; }
never_says() { passes "$2" $program "$3" && ! printed "$1"; }

static_link_starts_mpi_early() {
    link "$MPICC" "$scratch/static" -static-libtool-libs $program.o tests/support/libsupport.la libarmci.la -ldl &&
        passes "2x1,$thread,TEST_EARLY_MPI=1" "$scratch/static" mode
}

# The variable reaches rank 0's node only.
threads_on_one_node() {
    # shellcheck disable=SC2016
    stops 'only some ranks have MPI_THREAD_MULTIPLE.*mpiexec -x' 2x1 sh -c \
        '[ "$OMPI_COMM_WORLD_RANK" = 0 ] && export ARMCI_PROGRESS_THREAD=1; exec "$0" plain' $program
}

for case in ask-after-msg-init ask-after-both-inits keep-ranks; do
    check "$case" never_says '^armci' "2x1,$ranks" $case
done
check "ranks that were counted and then hidden" says 'has counted the ranks that' "2x1,$ranks" ask-without-msg-init
check "a scheduler's warnings" passes "2x1,$ranks" $program signals
for case in mpi-size mpi-null mpi-foreign; do
    check_full "$case names the hidden ranks" stops 'has hidden ranks of MPI_COMM_WORLD.*armci_msg_me' "2x1,$ranks" $program $case
done
for layout in 1x2 "2x1,$ranks"; do
    check_full "a rank never starts, $layout" stops 'ARMCI_Init: waited longer than ARMCI_TIMEOUT' \
        "$layout,ARMCI_TIMEOUT=2" $program one-never-starts
done
for layout in 1x2 2x2 "2x2,$thread"; do check "phases of Global Arrays, $layout" passes "$layout" $program phases; done
check "a call from a thread key's destructor" passes "1x1,MALLOC_MMAP_THRESHOLD_=65536,MALLOC_TOP_PAD_=0" $program key-destructor
check "threads that cannot attach are left out" says '^mode: pure RMA' 2x1,TEST_THREADS=1 no-sockets
check "hidden ranks that cannot attach" stops 'share a user and a network namespace' "2x1,$ranks" $program no-sockets
check_full "a thread sleeps as long as it is told" passes "2x1,$thread,ARMCI_PROGRESS_USLEEP=0.2s" $program sleep

last=$(last_processor)
first=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)

# bound_run LAYOUT CASE: with every rank on the first processor.
bound_run() { passes "$1" taskset -c "$first" $program "$2"; }
polls_on_a_spare_processor() {
    bound_run 2x1,ARMCI_PROGRESS_CPUS=Spare polling &&
        [[ $(grep -o 'poll on processors [0-9]*' "$output") =~ [0-9]+$ ]] && ((BASH_REMATCH[0] != first)) &&
        printed "^a thread is bound to ${BASH_REMATCH[0]}$"
}
names_unused_processors() { bound_run "2x1,$thread,ARMCI_PROGRESS_CPUS=off" mode && printed 'sleep when idle, and these processors are unused: [0-9]'; }
warns_once() { says 'sleep when idle' "$1" mode && [[ $(grep -c "ARMCI_PROGRESS_CPUS $2" "$output") == 1 ]]; }

check "a listed processor" says "poll on processors $last\b" "2x2,ARMCI_PROGRESS_CPUS=$last" mode
check "a processor outside the cpuset" warns_once 2x1,ARMCI_PROGRESS_CPUS=1023 'names processors outside'
if ((first != last)); then
    check_full "a spare processor" polls_on_a_spare_processor
    check "spare processors that lie unused" names_unused_processors
else
    skip "spare processors" "there is one processor"
fi
if (($(nproc) <= 4)); then
    check "no processor is spare" warns_once "2x$(nproc),ARMCI_PROGRESS_CPUS=spare" 'finds no processor'
else
    skip "no processor is spare" "it would take a rank on every processor"
fi

if [[ -f .libs/libarmci.so ]]; then
    check "dlclose" succeeds '^MPI has ended' 1x2 tests/scripts/unload .libs/libarmci.so
else
    skip "dlclose" "there is no shared library"
fi
if [[ -f .libs/libarmci.a ]]; then
    check "MPI_Init in a constructor, linked statically" static_link_starts_mpi_early
else
    skip "MPI_Init in a constructor" "there is no static library"
fi
if (($(open_mpi_release) == 4)); then
    # On UCX, windows can be made at any thread level, so this job simply runs.
    if [[ ${TEST_NETWORK:-} != ucx ]]; then check "threads on one node only" threads_on_one_node; fi
    check "threads ask pt2pt for nothing" never_says pt2pt "2x1,$thread" mode
    check "advice when threads are on already" stops 'no kind of window.*or set ARMCI_PROGRESS_RANKS=1' \
        "2x1,$thread,STRICT_MPI=1,STRICT_MPI_FAULTS=fail-create+fail-allocate" $program funneled
fi
