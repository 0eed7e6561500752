#!/usr/bin/env bash
# Shows that the tests can fail. For each line of mutants.txt, the library is built with that one step
# taken out, and the test named on the line has to fail. A test that merely runs out of time does not
# count, unless the line ends in "hangs". MUTANTS=PATTERN picks lines, and TEST_SHARE=N every Nth of
# those. A few mutants show only as races, which a busy machine can hide.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
needs_simulated_nodes "mutants"
export TEST_LIMIT=${MUTANT_LIMIT:-40}

# Every statement that matches one of these patterns needs a mutant, or a reason why it has none.
steps=(MPI_Win_flush MPI_Wait)
for name in arx_rma_flush flush_issued_ops arx_rma_flush_and_release_queue arx_rma_order_later_ops_after arx_rma_finish_call \
    arx_client_start_fence wait_for_servers wait_for_server_fence ask_for_answer arx_router_fence \
    arx_router_fence_group arx_router_complete arx_fence arx_fence_all arx_fence_group arx_wait_for_ranks \
    complete_target send_batches flush_locally flush_stream read_back_puts drain_queue; do
    steps+=("\\b$name\\(")
done

strict=STRICT_MPI=1 ranks=ARMCI_PROGRESS_RANKS=1 hardware=ARMCI_HARDWARE_RMA=on
declare -A layouts=([rma]="2x1,$strict" [neighbours]="2x2,$strict" [puts]="2x1,$strict,$hardware"
    [three]="3x1,$strict,$hardware,STRICT_MPI_FAULTS=early-flush"
    [early]="2x1,$strict,$hardware,STRICT_MPI_FAULTS=early-flush" [server]="2x1,$strict,$ranks"
    [mixed]="2x1,$strict,$ranks,$hardware" [profiled]="2x1,$strict,ARMCI_PROFILE=1"
    [plain]="2x1,$ranks,$hardware" [ch4]="2x1,$strict" [pt2pt]="3x1,$strict"
    [threaded]="2x1,$strict,TEST_THREADS=1,ARMCI_PROGRESS_THREAD=off")
# Some steps are taken only on MPICH's ch4, whose name Open MPI can borrow, or only on pt2pt.
unreachable=$'\x1fpt2pt '
if $LAUNCHER --version | grep -qE 'Open ?(MPI|RTE)'; then layouts[ch4]+=",STRICT_MPI_NAME=CRAY MPICH"; fi
if $LAUNCHER --version | grep -q OpenRTE; then unreachable=^$; fi

source=$scratch/src objects=$scratch/objects
mkdir "$objects"
cp -r "$srcdir/src" "$source"
chmod -R u+w "$source"

compile() {
    $MPICC -std=c11 -D_GNU_SOURCE '-DSKIPPED(...)=((void)0)' -w -fPIC -MMD -I"$srcdir/include" -I"$source" \
        -c "$source/$1" -o "$2/${1//\//-}.o"
}

# build [FILE]: links the library, compiling again whatever depends on FILE.
build() {
    local dependencies name
    rm -rf "$scratch/changed" && cp -r "$objects" "$scratch/changed"
    while read -r dependencies; do
        name=$(basename "$dependencies" .d)
        compile "${name//-//}" "$scratch/changed" || return
    done < <(grep -lwF "$source/${1:-nothing}" "$objects"/*.d)
    $MPICC -shared -Wl,-Bsymbolic,--no-undefined -o "$scratch/mutant.so" "$scratch"/changed/*.o -lm -ldl -lpthread
}

# line_of FILE FUNCTION TEXT: the first line with TEXT in the definition of FUNCTION.
line_of() {
    awk -v name="$2" -v text="$3" '/^[a-zA-Z]/ && $0 ~ "[ *]" name "\\(" && !/;$/ {inside = 1}
        inside && /^ / && index($0, text) {print NR; found = 1; exit} /^}/ {inside = 0}
        END {exit !found}' "$srcdir/src/$1"
}

# failure_is_a_kill "LAYOUT TEST [hangs]": the last run failed for a reason that a mutant can cause.
failure_is_a_kill() {
    if found_fault; then return; fi
    if timed_out && [[ $1 != *" hangs" ]]; then
        echo 'the test ran out of time; if this mutant should hang, end its line with "hangs"'
        return 1
    fi
    ((status != 77)) && ! mpi_hung_at_the_end
}

# test_passes "LAYOUT TEST"
test_passes() { TEST_PRELOAD=$scratch/mutant.so passes "${layouts[${1% *}]}" "tests/api/${1#* }"; }

# The seconds that each "LAYOUT TEST" took with the unchanged library.
declare -A usual_seconds
library_passes() {
    local began=$SECONDS
    test_passes "$1" && usual_seconds[$1]=$((SECONDS - began + 1))
}

# is_killed FILE FUNCTION TEXT REPLACEMENT "LAYOUT TEST [hangs]"
is_killed() {
    local number lines built=true killer=${5% hangs}
    [[ -n ${usual_seconds[$killer]:-} ]] || { echo "the test fails even without the mutant" && return 1; }
    number=$(line_of "${@:1:3}") || return
    mapfile -t lines <"$srcdir/src/$1"
    lines[number - 1]=${lines[number - 1]/"$3"/"${4:-SKIPPED(}"}
    printf '%s\n' "${lines[@]}" >"$source/$1"
    build "$1" || built=false
    cp "$srcdir/src/$1" "$source/$1"
    $built || return
    if [[ $5 == *" hangs" ]]; then local -x TEST_LIMIT=$((4 * ${usual_seconds[$killer]} + 4)); fi
    ! test_passes "$killer" && failure_is_a_kill "$5"
}

# Prints the table's lines with their fields between ASCII unit separators.
mutants() { grep -vE '^(#|$)' "$srcdir/tests/stress/mutants.txt" | sed -E 's/ *@ */\x1f/g'; }

# statements_with PATTERN: prints FILE:LINE:TEXT for each, leaving out comments and definitions.
statements_with() {
    (cd "$srcdir/src" && grep -rnE --include='*.[ch]' "^ +([^ /*].*)?$1" api channel malloc runtime server sync transfer)
}

# A renamed function would otherwise drop out of these checks unnoticed.
table_matches_the_source() {
    local file name text number step verdict=0
    while IFS=$'\x1f' read -r file name text _; do
        number=$(line_of "$file" "$name" "$text") || { echo "$name in $file has no \"$text\"" && verdict=1; }
        echo "$file:$number:" >>"$scratch/listed"
    done < <(mutants)
    for step in "${steps[@]}"; do
        statements_with "$step" >>"$scratch/steps" || { echo "no statement matches $step" && verdict=1; }
    done
    return $verdict
}

# The flushes and waits of the start-up test for hardware RMA move none of the program's data.
every_step_is_listed() { ! grep -vFf "$scratch/listed" "$scratch/steps" | grep -v '^runtime/hardware_rma.c'; }

check "the table matches the source" table_matches_the_source
check "every flush, wait and fence is in the table" every_step_is_listed
while read -r file; do compile "$file" "$objects"; done < <(cd "$source" && find . -name '*.c' -printf '%P\n')
build
chosen=()
start_share mutants
while read -r mutant; do
    if in_share; then chosen+=("$mutant"); fi
done < <(mutants | grep -E "${MUTANTS:-}" | grep -ve $'\x1fnone: ' -e "$unreachable")
((${#chosen[@]} > 0)) || { fail "no mutant is chosen" && exit 1; }
while read -r killer; do
    check "the library itself passes: $killer" library_passes "$killer"
done < <(printf '%s\n' "${chosen[@]##*$'\x1f'}" | sed 's/ hangs$//' | sort -u)
for mutant in "${chosen[@]}"; do
    IFS=$'\x1f' read -r file name text replacement killer <<<"$mutant"
    check "$file, $name: $text" is_killed "$file" "$name" "$text" "$replacement" "$killer"
    [[ -f $output ]] || continue
    echo "# status $status: $(grep -m1 -oE '^(FAILED.*/\w+\.c:[0-9]+|strict MPI: .*|armci: .{,90}|.*(Assertion|Caught signal).{,60})' "$output")"
done
