#!/usr/bin/env bash
# The tests that run in the guest, from a build folder. CASES is a pattern that picks them by name.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
launch=$srcdir/tests/rdma/launch
card=tests/rdma/network_card plain=tests/rdma/plain_mpi allocate=tests/scripts/allocate

ranks=ARMCI_PROGRESS_RANKS=1 by_rma="; contiguous puts and gets go by RMA"
modes=(pure mixed served threads polling)
declare -A settings=([pure]=ARMCI_PROGRESS_THREAD=off [mixed]=$ranks [served]="$ranks,ARMCI_HARDWARE_RMA=off"
    [threads]=ARMCI_PROGRESS_THREAD=1 [default]=TEST_DEFAULT_MODE=1 [polling]=ARMCI_PROGRESS_CPUS=1)
declare -A mode_lines=([pure]="pure RMA; the network completes" [mixed]="hidden server ranks$by_rma"
    [served]="hidden server ranks; nothing goes by RMA" [threads]="server threads$by_rma.*sleep"
    [default]="server threads$by_rma" [polling]="server threads$by_rma.*poll on")

try() { if [[ $1 =~ ${CASES:-} ]]; then check "$@"; fi; }

# passes_in MODE LAYOUT PROGRAM...
passes_in() { passes "$2,ARMCI_VERBOSE=1,${settings[$1]}" "${@:3}" && printed "mode: .*${mode_lines[$1]}"; }

# limited FILE SIZE COMMAND...: with that limit in each node's control group.
limited() {
    local verdict=0
    echo "$2" | tee /sys/fs/cgroup/node[12]/"$1" >/dev/null
    "${@:3}" || verdict=$?
    echo max | tee /sys/fs/cgroup/node[12]/"$1" >/dev/null
    return $verdict
}

# Debian's kernel would give private memory huge pages unasked.
only_on_advice() {
    local verdict=0 switch=/sys/kernel/mm/transparent_hugepage/enabled
    echo madvise >$switch
    "$@" || verdict=$?
    echo always >$switch
    return $verdict
}

warns() { passes "${@:2}" && printed "^armci: .*$1"; }
sees_stale_registration() { run "2x1,${settings[served]}" $card unseen-reuse && printed '^FAILED.*has_right_data'; }

few_pins=(prlimit --memlock=$((96 << 20)) setpriv --bounding-set=-ipc_lock)
check_names_pin_limit() { succeeds 'ulimit -l.*: 96 MiB' 2x1 "${few_pins[@]}" tools/armci-check && printed 'raise it'; }

try "the default mode" passes_in default 2x1 tests/api/progress
try "the test for hardware RMA on a slow node" passes_in pure 2x1 $card slow-probe
try "huge pages" only_on_advice passes_in pure 2x1 $card huge-pages
try "row gets" passes_in mixed 2x1 $card row-gets
for mode in pure mixed served threads; do
    try "refill, $mode" limited memory.max max passes_in $mode 2x1 $card refill
    try "reuse, $mode" passes_in $mode 2x1 $card reuse
done
try "reuse, the control" sees_stale_registration
try "MPI's own memory counts once" limited memory.max 150M passes 2x1,ARMCI_USE_WIN_ALLOCATE=1 $allocate 80
try "memory.high" limited memory.high 150M refused_with 'control group' 2x1 $allocate 200
try "NUMA binding" refused_with 'NUMA binding' 2x2 $allocate 900 one-numa-node
if [[ counter_flood =~ ${CASES:-} ]]; then measure "2x1,$ranks" tests/stress/counter_flood 100000; fi
try "ulimit -l, pure" refused_with 'ulimit -l allows' 2x1 "${few_pins[@]}" $allocate 120
try "ulimit -l, mixed" warns 'ulimit -l .*through the servers' "2x1,$ranks" "${few_pins[@]}" $card refill
try "ulimit -l, armci-check" check_names_pin_limit
if [[ $LAUNCHER == *openmpi5* ]]; then
    try "plain MPI aborts with UCX's own fence" stops 'error occurred in MPI_Fetch_and_op' 2x1,UCX_FENCE_MODE=auto $plain
    try "plain MPI passes with a weak fence" passes 2x1,UCX_FENCE_MODE=weak $plain
    try "the library chooses that fence" passes_in pure 2x1 tests/api/trap_lock_is_held
fi
if [[ $LAUNCHER == *openmpi* ]]; then
    try "threads that fall back to TCP" warns 'not using .* RDMA device' 2x1,TEST_OVER_TCP=1,ARMCI_PROGRESS_THREAD=1 \
        tests/api/trap_put_then_get
fi

for mode in "${modes[@]}"; do
    if [[ -x tests/clients/ga_client ]]; then try "Global Arrays, $mode" passes_in "$mode" 2x2 tests/clients/ga_client; fi
    for program in "$srcdir"/tests/api/*.c; do
        name=$(basename "$program" .c) layout=2x1
        if [[ $name == threads || $name == progress ]]; then layout+=,TEST_THREADS=1; fi
        [[ "API $name, $mode" =~ ${CASES:-} ]] || continue
        case $name:$mode in
        lifecycle:mixed | lifecycle:served) skip "API $name, $mode" "it uses all of MPI_COMM_WORLD" ;;
        progress:pure) skip "API $name, $mode" "its target stays out of MPI, so atomics need a server" ;;
        *) check "API $name, $mode" passes_in "$mode" $layout "tests/api/$name" ;;
        esac
    done
done
