#!/usr/bin/env bash
# ARMCI_PROFILE: its table, its file and its advice.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
needs_simulated_nodes "the profile"

profiled=$PWD/tests/scripts/profiled
profile="$scratch/a \"profile\".json"
ranks=ARMCI_PROGRESS_RANKS=1 thread=ARMCI_PROGRESS_THREAD=1

# Each of four ranks puts one long to the next and gets it back. Where MPI's flush can miss a put, the library
# adds one get for each of the two puts between nodes.
counts_the_example() {
    succeeds '^ARMCI profile: 4 ranks on 2 nodes' "2x2,ARMCI_PROFILE=$profile" examples/put_get &&
        printed '^  put +node +2 +16 ' && printed '^  get +network +2 +16 ' && printed '^ +8 +4 +4 +0 +0$' &&
        printed 'waiting: mean .* imbalance' && printed 'MPI: [46] RMA operations, 2 flushes' &&
        printed '^  mode: pure RMA.*window kind' && grep -q '^ \[3, 0, 2, 16, ' "$profile"
}

# advises PATTERN LAYOUT PROGRAM
advises() { passes "$2,ARMCI_PROFILE=$profile" "$profiled" "$3" && printed "^  advice: $1"; }
is_silent() { passes "$1,ARMCI_PROFILE=1" "$profiled" "$2" && printed '^ARMCI profile' && ! printed 'advice:'; }

# The program's one operation waits for most of a second, in a call of another name.
# charges OPERATION CALL PROGRAM
charges() {
    advises 'Transfers wait for their targets.*Set ARMCI_PROGRESS_THREAD=on.*ARMCI_PROGRESS_RANKS=1' 2x1 "$3" &&
        awk -v operation="$1" -v call="$2" '$1 == operation && $2 == "network" {charged = $5}
            $1 == call {left = $4} END {exit !(left != "" && charged > 10 * left)}' "$output" &&
        grep -A1 '^  busiest' "$output" | grep -q '^  rank 1 '
}

shows_servers_and_memory() {
    is_silent "2x1,$1" served && printed '^  mode: 2 .*server' && printed '^  servers: [1-9][0-9]* requests' &&
        printed 'peak: 2.0 MiB asked for, [0-9.]+ MiB held'
}

counts_a_counter() {
    passes "2x1,ARMCI_PROFILE=$profile" "$profiled" hot-counter && printed '^  rmw +network +500 ' &&
        grep -q '^ \[1, 0, 500, 4000, ' "$profile"
}

# Whether a server is overloaded depends on the machine. So this checks what that rule reads, and
# tests/unit/advice checks the rule.
measures_the_servers() {
    passes "2x2,$ranks,ARMCI_PROFILE=$profile" "$profiled" overload &&
        awk -F'[:,}]' '/"busy_seconds"/ {requests[++n] = $2; busy[n] = $4}
            END {exit !(n == 2 && requests[2] >= requests[1] + 30 && busy[2] > 0)}' "$profile"
}

survives_a_kill() {
    mkdir "$scratch/job"
    stops '^killed' 2x1,ARMCI_PROFILE=run.json env -C "$scratch/job" "$profiled" killed &&
        [[ $(ls "$scratch/job") == run.json ]] && cp "$scratch/job/run.json" "$scratch/killed.json" &&
        grep -q '"final": false' "$scratch/killed.json" && grep -q '^ \[0, 1, 1, 8, ' "$scratch/killed.json"
}

replaces_the_target_of_a_link() {
    echo old >"$scratch/real.json" && chmod 640 "$scratch/real.json" && ln -s real.json "$scratch/link.json" &&
        succeeds '^ARMCI profile' "1x2,ARMCI_PROFILE=$scratch/link.json" examples/put_get &&
        [[ -L $scratch/link.json && $(stat -c %a "$scratch/real.json") == 640 ]] &&
        grep -q '"final": true' "$scratch/real.json"
}

check "the counts of an example" counts_the_example
check "a name that cannot be written" stops 'ARMCI_PROFILE is "/no/such/folder", which cannot be written' \
    1x2,ARMCI_PROFILE=/no/such/folder examples/put_get
check "a link" replaces_the_target_of_a_link
check "a stream" succeeds '"format": "armci-profile"' 1x2,ARMCI_PROFILE=/dev/stdout examples/put_get
check "a job that changes folder and is killed" survives_a_kill
check "a healthy program gets no advice" is_silent 2x1 healthy
check "a wait is charged to its get" charges get wait unserved
check_full "a fence is charged to its accumulate" charges accumulate fence unserved-fence
check "the advised thread cures it" shows_servers_and_memory $thread
check_full "so does the advised rank" shows_servers_and_memory $ranks
names_the_late_rank() { is_silent 1x2 imbalance && printed '^  waiting: .* least [0-9.]+ s \(rank 1\)'; }
check "the rank that the others wait for" names_the_late_rank
shared_cores_are_named() {
    passes 1x2,ARMCI_PROFILE=1 taskset -c "$(last_processor)" "$profiled" imbalance &&
        printed 'advice: A node has more ranks than processors'
}
check "shared cores" shared_cores_are_named
check "the load of the servers" measures_the_servers
check "the calls on a counter" counts_a_counter

needs_matplotlib "the heat map"
draws() {
    "$python" "$srcdir/tools/armci-heatmap" "$1" --measure ' Seconds' -o "$scratch/map.svg" &&
        grep -q 'traffic in seconds' "$scratch/map.svg" && grep -q 'id="node-1-x' "$scratch/map.svg"
}
check_full "the heat map" draws "$profile"
check_full "the heat map of the killed job" draws "$scratch/killed.json"
