#!/usr/bin/env bash
# armci-heatmap and armci-bench-compare on files and results whose content is known.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"

version=$(sed -n 's/^#define ARMCI_RMA_VERSION "\(.*\)"/\1/p' "$srcdir/include/armci.h")
has_version() { [[ " $("$@" --version)" == *" $version" ]]; }
check "armci-config --version" has_version tools/armci-config
check "armci-bench --version" has_version tools/armci-bench

needs_matplotlib "the plotting tools"
heatmap() { "$python" "$srcdir/tools/armci-heatmap" "$@"; }
check "armci-heatmap --version" has_version heatmap
check "armci-bench-compare --version" has_version "$python" tools/armci-bench-compare

# refuses PATTERN COMMAND...
refuses() {
    local pattern=$1
    shift
    ! "$@" >"$output" 2>&1 && printed "$pattern" && ! printed Traceback
}

# draw_edited SED-SCRIPT OPTION...: draws the released version's profile, so edited, into $picture.
picture=$scratch/picture.svg
draw_edited() {
    sed "$1" "$srcdir/tests/fixtures/profile-1.0.0.json" >"$scratch/profile.json"
    heatmap "$scratch/profile.json" -o "$picture" "${@:2}"
}

# Matplotlib puts each text into a comment.
texts() { grep -oP '<!-- \K.*(?= -->)' "$picture" | tr '\n' '|'; }

released_profile_opens() {
    draw_edited '' && [[ $(texts) == *'|2.18 kB|6.27 kB|10.4 kB|14.5 kB|4.1 kB|'* ]] && ! grep 'id="node-' "$picture"
}

seconds_have_units() { draw_edited 's/0.000512025/0.603/' --measure seconds && [[ $(texts) == *'|603 ms|363 µs|'*'calls alone'* ]]; }

waits_count_for_their_target() {
    draw_edited 's/0.000512025/0.603/; s/"nodes": 2,/& "charged": [[0, 0, 0.2]],/' --measure seconds &&
        [[ $(texts) == *'|803 ms|363 µs|'*'calls and waits'* ]]
}

round_robin_is_grouped_by_node() {
    draw_edited 's/"nodes": 2,/& "node_of_rank": [0, 1, 0, 1],/' &&
        [[ $(texts) == *'0|2|1|3|'*'|2.18 kB|10.4 kB|6.27 kB|14.5 kB|6.02 kB|'* ]] &&
        [[ $(grep -o 'id="node-[^"]*' "$picture" | tr -d '\n') == 'id="node-1-xid="node-1-y' ]]
}

check "a released profile opens" released_profile_opens
check "seconds have units" seconds_have_units
check "waits count for their target" waits_count_for_their_target
check "nodes have boundaries" round_robin_is_grouped_by_node
while IFS='|' read -r script message; do
    check "a damaged profile: $script" refuses "$message" draw_edited "$script"
done <<'END'
s/"ranks": 4/"ranks": 0/|"ranks" is 0
s/"ranks": 4/"ranks": "4"/|"ranks" is "4"
s/"ranks": 4/"ranks": 3/|holds \[0, 3, .*below 3
s/2176/Infinity/|holds \[0, 0, 32, Infinity
s/2176/NaN/|holds \[0, 0, 32, NaN
s/2176/-1/|holds \[0, 0, 32, -1
s/32, 2176, //|holds \[0, 0, 0.0005
s/"traffic"/"other"/|"traffic" is missing
s/"nodes": 2,/& "node_of_rank": [0, 1],/|"node_of_rank" must hold
d|is not JSON
END

# The comparison runs from a made-up installation, whose compiler does nothing and whose launcher
# writes its first argument as a row, and prints its second as the heading.
stage=$scratch/stage
mkdir -p "$stage"/{bin,include}
sed -E 's|^(INCLUDEDIR = ).*|\1BINDIR / "../include"|
    s|^(MPICC = ).*|\1"true"|' tools/armci-bench-compare >"$stage/bin/compare"
touch "$stage/include/armci.h"
cat >"$stage/launcher" <<'END'
printf 'row,placement,bytes,ns,limit,limit_ns,core_ns_before,core_ns_after\n%s\n' "$1" >"$5"
echo "$2"
END

# compare OUR-ROW OUR-HEADING PEER-ROW OPTION...
compare() {
    (cd "$scratch" && "$python" "$stage/bin/compare" --peer self --ga-flags '' --rounds 1 \
        --launcher "sh $stage/launcher '$1' '$2'" --peer-launcher "sh $stage/launcher '$3' ''" "${@:4}")
}

judges() {
    local pattern=$1
    shift
    compare "$@" >"$output" 2>&1 && printed "$pattern"
}

thread='mode: 2 server threads; nothing goes by RMA; on this node they sleep when idle'
check "a target against another mode is met" judges '1\.10 .* 1\.2x pure RMA: met' \
    'get 16x16,network,8,110,,0,0,0' "$thread" 'get 16x16,network,8,100,,0,0,0' --plot "$picture"
check "the plot" grep -q "our time / pure RMA" "$picture"
check "a target against one node is missed" judges '4\.00 .* 3x one node: MISSED' \
    'fetch-and-add self,network,0,40,,0,0,0' 'hidden ranks: 2' 'fetch-and-add self,node,0,10,,0,0,0'
check "polling threads have the targets of servers" judges '4\.00 .* 3x one node: MISSED' \
    'fetch-and-add self,network,0,40,,0,0,0' 'mode: 2 server threads; on this node they poll on processors 1' 'fetch-and-add self,node,0,10,,0,0,0'
check "pure RMA has no such target" judges '0 met, 0 missed \(mode: pure RMA' \
    'get 16x16,network,8,110,,0,0,0' 'mode: pure RMA; every operation needs its target to call MPI' 'get 16x16,network,8,100,,0,0,0'

# The third row changed its latency while it ran, and the fourth ran at another level than the peer's.
ours=$(printf 'get #%s,network,8,%s,,0,%s\n' 1 400 110,120 2 25 400,420 3 900 110,400 4 900 400,400)
peers=$(printf 'get #%s,network,8,%s,,0,%s\n' 1 100 120,115 2 400 390,410 3 100 110,110 4 100 110,110)
summary_is_right() {
    judges '^Geometric mean of 2 ratios.*: 0\.50$' "$ours" '' "$peers" --sweep 1 &&
        printed '^2 rows have no ratio' && grep -Pzq 'Worst rows:\n  4\.00  get #1\n' "$output"
}
check "the summary takes only runs at one latency" summary_is_right
for row in 'get 8 B,node,8' 'get 8 B,node,8,0,,0,0,0' 'get 8 B,node,8,Infinity,,0,0,0' 'get 8 B,node,8,5,memcpy,0,0,0'; do
    check "a damaged result: $row" refuses 'line 2 of .* is damaged' compare "$row" '' "$row"
done

# Our put of 4 KiB took a second, but at another latency between the cores than all the other rows.
saved_results_are_drawn() {
    compare $'put 8 B,network,8,1000,,0,100,100\nput 64 B,network,64,9000,,0,100,100\nput 4 KiB,network,4096,1e9,,0,400,400' '' \
        'get 8 B,network,8,20000,,0,110,110' --rounds 2 --save saved && [[ -f $scratch/saved/self-2.csv ]] &&
        cp "$scratch/saved/self-1.csv" "$scratch/saved/A third, 2.0.csv" &&
        "$python" tools/armci-bench-compare --plot "$picture" --from "$scratch"/saved/{armci*,self*,A*} &&
        [[ $(texts) == *'|1|10|Time in'*'Contiguous put|armci-rma|self|A third, 2.0|'*'Contiguous accumulate|' ]]
}
check "saved results are drawn" saved_results_are_drawn
check "saved results that are missing" refuses 'No such file' "$python" tools/armci-bench-compare --plot "$picture" --from none.csv
