#!/usr/bin/env bash
# armci-check, armci-bench and armci-config.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"

exits_with() {
    local wanted=$1 pattern=$2
    shift 2
    status=0
    "$@" >"$output" 2>&1 || status=$?
    ((status == wanted)) && printed "$pattern"
}

check "armci-config" exits_with 0 '^-I/.* -L/.* -larmci' tools/armci-config --cppflags --LDFLAGS --network_libs --libs
check "armci-config, bad option" exits_with 2 'no option --nonsense' tools/armci-config --nonsense
check "armci-bench, bad option" exits_with 2 'takes a rank' tools/armci-bench --target two
check "armci-check --version" exits_with 0 '^armci-check .* [0-9]+\.[0-9]+\.[0-9]+$' tools/armci-check --version
check "armci-check, bad option" exits_with 2 '^Usage' tools/armci-check --nonsense
check "armci-check, bad patience" exits_with 2 'patience is "2 min", but takes seconds' tools/armci-check --patience '2 min'

# A made-up launcher. It prints what the tools would in each mode, and misbehaves as its variables say.
cat >"$scratch/launcher" <<'END'
case $* in
*RANKS=1*) name=RANKS mode='2 hidden server ranks' ;;
*THREAD=off*) name=RMA mode='pure RMA' ;;
*THREAD=on*) name=THREADS mode='2 server threads' ;;
*) name=DEFAULT mode=${SITE_DEFAULT:-2 server threads} ;;
esac
if [[ $* == *HARDWARE_RMA=off* ]]; then name+=_OFF; fi
echo "$name $1 $2 ${ARMCI_PROGRESS_CPUS-}${MPIR_CVAR_DEFAULT_THREAD_LEVEL-}${OMPI_MPI_THREAD_LEVEL-}" >>"$0.calls"
read -ra words <<<"${!name:-100}"
case ${words[0]} in
hang) echo $$ >"$0.pid" && exec sleep 30 ;;
refuse) echo 'not enough slots' && exit 1 ;;
crash) printf 'window kind: served\narmci: out of luck\n' && exit 139 ;;
wrong) if [[ $* == *armci-bench* ]]; then echo 'WRONG DATA in row: put' && exit 1; fi ;;
unserved) echo 'NOT SERVED' ;;
other) mode='2 server threads' ;;
esac
printf 'job: %s ranks on %s nodes\nmode: %s; %s\n' "$2" "${NODES:-2}" "$mode" "${HARDWARE:-nothing goes by RMA}"
printf 'window kind: served\nverdict: all right\nrank 0 aims at\n'
# The numbers are the microseconds of the benchmark's runs in turn: sweep, task, sweep and so on.
turn=$(($(grep -c "^$name " "$0.calls") - 2))
time=${words[turn % ${#words[@]}]}
echo "geometric mean: ${time/[a-z]*/100}000"
END

# accepts STATUS PATTERN [VARIABLE=VALUE]...: with that launcher.
accepts() {
    rm -f "$scratch/launcher.calls"
    exits_with "$1" "$2" env "${@:3}" tools/armci-check --accept --report "$scratch/report" --limit "${limit:-60}" \
        --launcher " bash $scratch/launcher {per-node} {Total}"$'\n' && grep -qE -- "$2" "$scratch/report"
}

rest_go_on() {
    limit=2s accepts 1 '^Recommendation: set ARMCI_PROGRESS_THREAD=off$' DEFAULT=hang DEFAULT_OFF=crash RANKS=refuse RANKS_OFF=wrong &&
        printed '^default: HUNG' && printed '^default, no hardware RMA: FAILED' && printed '^hidden ranks: COULD NOT START' &&
        printed '^hidden ranks, no hardware RMA: WRONG RESULTS' && grep -q '^not enough slots' "$scratch/report" &&
        printed '^  armci: out of luck$' && ! kill -0 "$(<"$scratch/launcher.pid")"
}

# The library raises MPI's thread level before main in a process that seems to be a rank of several nodes.
runs_get_their_own_settings() {
    accepts 0 '^Recommendation: set nothing' SLURM_STEP_NUM_NODES=2 ARMCI_PROGRESS_CPUS=spare &&
        diff <(sort -u "$scratch/launcher.calls") <(printf '%s \n' 'DEFAULT 4 8' 'RANKS 5 10' 'RMA 4 8')
}

check "--accept, ranks and variables of each run" runs_get_their_own_settings
check "--accept, modes that hang, crash, cannot start or are wrong" rest_go_on
check "--accept, a clear lead" accepts 0 'set ARMCI_PROGRESS_RANKS=1$' RANKS='100 50'
check "--accept, a lead in four rounds of five" accepts 0 'set nothing' RANKS='50 50 50 50 50 50 100 100'
check "--accept, a small lead" accepts 0 'set nothing' RANKS=95
check "--accept, a lead and a loss" accepts 0 'set nothing' RANKS='200 50'
check "--accept, hardware RMA is slower" accepts 0 'set ARMCI_HARDWARE_RMA=off$' DEFAULT_OFF=50 HARDWARE='puts and gets go by RMA'
check "--accept, the default serves no busy target" accepts 0 'set ARMCI_PROGRESS_RANKS=1$' DEFAULT=unserved RMA=unserved RANKS=300
check "--accept, another mode runs" accepts 1 '^hidden ranks: RAN IN ANOTHER MODE' RANKS=other
check "--accept, a site default other than threads" accepts 0 '^server threads: right' SITE_DEFAULT='2 hidden server ranks'
check "--accept, one node" accepts 1 '^Recommendation: none' NODES=1
check "--accept, a fixed number of ranks" exits_with 2 'needs a --launcher with' tools/armci-check --accept --launcher 'mpiexec -n 8'
check "--accept under a launcher" exits_with 2 'not under a launcher' env PMI_SIZE=2 tools/armci-check --accept
check "--accept, no report" exits_with 2 'cannot write' tools/armci-check --accept --launcher 'true {total}' --report "$scratch/no/file"
needs_simulated_nodes "the tools under a launcher"

# With TEST_THREADS the test launcher sets no mode, and gives Open MPI 4 a component for pure RMA.
accepts_simulated_nodes() {
    run_once 2x1 true
    ((status == 0)) && exits_with 0 '^Recommendation: set nothing' tools/armci-check --accept --quick --ranks-per-node 1 \
        --launcher "$launch 2x{per-node},TEST_THREADS=1" --report "$scratch/report" &&
        printed 'mode: +2 server threads' && printed 'mode: +2 hidden server ranks' && printed 'mode: +pure RMA' &&
        (($(grep -cE '^  (sweep|task): +[0-9.]*[1-9]' "$output") == 6))
}

bench_writes_csv() {
    succeeds 'rows, and all data was right' "$1" tools/armci-bench --quick --csv "$scratch/rows.csv" &&
        grep -qE "^\"get 8 B\",$2,8,[0-9.]+,$3,[0-9.]+,0,0$" "$scratch/rows.csv"
}

# sweep_rows SEED FILE: saves the names of that seed's rows.
sweep_rows() {
    succeeds '^59 rows, and all data was right' 2x1,ARMCI_PROGRESS_RANKS=1 \
        tools/armci-bench --quick --sweep "$1" --csv "$scratch/rows.csv" && cut -d, -f1 "$scratch/rows.csv" >"$scratch/$2"
}

seed_decides_the_sweep() {
    sweep_rows 7 first && sweep_rows ' 7 ' again && sweep_rows 8 other &&
        cmp "$scratch/first" "$scratch/again" && ! cmp -s "$scratch/first" "$scratch/other"
}

sweep_notices_wrong_data() {
    stops 'WRONG DATA in row: acc strided' 2x1,STRICT_MPI=1,STRICT_MPI_FAULTS=drop-typed,ARMCI_STRIDED_METHOD=direct \
        tools/armci-bench --quick --sweep 1 --only 'acc strided'
}

# No verdict here depends on speed: a served target gets all the time it may need, and one that
# nothing serves would wait in vain for any time.
patient=(tools/armci-check --strict --patience 50)
hasty=(tools/armci-check --patience 0.05s)

# each_rank_exits_with STATUS LAYOUT PROGRAM...: Intel's launcher does not always pass the status on.
each_rank_exits_with() {
    # shellcheck disable=SC2016
    succeeds "^exit status $1$" "$2" sh -c '"$@"; echo "exit status $?"' - "${@:3}" && ! printed "^exit status [^$1]"
}

slow_target_is_told() {
    each_rank_exits_with 3 2x1 "${hasty[@]}" --strict && printed 'NOT SERVED' &&
        printed 'try ARMCI_PROGRESS_CPUS=spare, ARMCI_PROGRESS_RANKS=1 or ARMCI_PROGRESS_THREAD=1'
}

wrong_data_is_told() {
    local faulty=2x1,STRICT_MPI=1,STRICT_MPI_FAULTS=drop-typed
    each_rank_exits_with 1 $faulty "${hasty[@]}" && printed '^strided put.*WRONG' &&
        printed '^strided against.*WRONG' && printed 'try ARMCI_STRIDED_METHOD=iov' &&
        succeeds '^verdict: all right' $faulty,ARMCI_STRIDED_METHOD=iov,ARMCI_IOV_METHOD=batched "${hasty[@]}"
}

# On the real thing, since the strict MPI's early flush already fails the self-test at start-up.
early_flush_is_told() {
    each_rank_exits_with 1 2x2,ARMCI_WORKAROUNDS=off "${hasty[@]}" && printed '^(small puts|mutexes).*WRONG'
}

hidden_ranks_serve() {
    succeeds '^verdict: all right$' 2x1,ARMCI_PROGRESS_RANKS=1 "${patient[@]}" &&
        printed '^job: 4 ranks on 2 nodes' && printed '^mode: .*rank' && printed '^system: Linux [0-9]' &&
        printed '^variable: ARMCI_PROGRESS_RANKS=1' && printed '^ulimit -l: ' && printed '^us between nodes: get of 8 B [0-9]'
}

# other_launcher COMMAND...: starts it twice with the launcher of the other family of MPI.
other_launcher() {
    local other=(mpiexec.openmpi --allow-run-as-root --oversubscribe)
    if [[ $($LAUNCHER --version) != *HYDRA* ]]; then other=(mpiexec.mpich); fi
    MPIEXEC="${other[*]} -n 2" "$@"
}

wrong_launcher_fails_armci_check() {
    other_launcher stops 'the launcher started 2 processes .* each a job of one rank' site tools/armci-check --strict
}

wrong_launcher_fails_a_test() {
    ! other_launcher passes site tests/api/trap_put_then_get >"$scratch/why" &&
        grep 'started 2 separate jobs' "$scratch/why"
}

check "armci-check, 1x2" succeeds '^verdict: all right$' 1x2 "${patient[@]}"
check_full "armci-check, 2x2" succeeds '^mutexes +right +right' 2x2 "${hasty[@]}"
check "armci-check, server threads" succeeds '^verdict: all right$' 2x2,TEST_THREADS=1,ARMCI_PROGRESS_THREAD=1 "${patient[@]}"
check "armci-check, hidden ranks" hidden_ranks_serve
if [[ ${TEST_NETWORK:-} == ofi ]]; then check "armci-check, MPICH on libfabric without workarounds" early_flush_is_told; fi
check_full "armci-check --accept" accepts_simulated_nodes
check "armci-check, slow target" slow_target_is_told
check_full "armci-check, wrong data" wrong_data_is_told
# Other builds may refuse the wrong launcher themselves, or be unsafe outside a private network.
if [[ $LAUNCHER == /usr/bin/* ]] && command -v mpiexec.mpich >/dev/null && command -v mpiexec.openmpi >/dev/null; then
    check_full "armci-check under the other MPI's launcher" wrong_launcher_fails_armci_check
    check_full "a test under the other MPI's launcher" wrong_launcher_fails_a_test
else
    skip "the other MPI's launcher" "it needs Debian's two MPIs"
fi
if grep -qs '^osc = ^ucx,pt2pt' /etc/openmpi/openmpi-mca-params.conf && [[ $LAUNCHER == /usr/bin/* && -z ${TEST_NETWORK:-} ]] &&
    $LAUNCHER --version | grep -q OpenRTE; then
    check "armci-check, pure RMA on Debian's Open MPI as it comes" succeeds '^verdict: all right' 2x1,TEST_STOCK_MPI=1 "${hasty[@]}"
    check "armci-check, the user has excluded pt2pt" stops 'no kind of window works.*OMPI_MCA_osc=sm,rdma,pt2pt' \
        2x1,TEST_STOCK_MPI=1 env OMPI_MCA_osc=^ucx,pt2pt tools/armci-check
    check "armci-check, after that cure" succeeds '^verdict: all right' \
        2x1,TEST_STOCK_MPI=1 env OMPI_MCA_osc=sm,rdma,pt2pt "${hasty[@]}"
fi
check "armci-bench, 1x2" bench_writes_csv 1x2 node memcpy
check_full "armci-bench, 2x1" bench_writes_csv 2x1 network 'plain MPI'
check_full "armci-bench, the seed decides the sweep" seed_decides_the_sweep
check "armci-bench, the sweep" sweep_rows 1 rows
check "armci-bench, the sweep notices wrong data" sweep_notices_wrong_data
if (($(nproc) > 1)); then
    check_full "armci-bench on the fast wire" succeeds '^6 rows, and all data was right' 2x1,ARMCI_PROGRESS_RANKS=1,TEST_WIRE=fast \
        tools/armci-bench --two-cores --quick --only burst --only 'trip 8' --only 'trip 4' --only 'task with' --only "target's own"
fi
