# shellcheck shell=bash
# What the test scripts share. Each result is one line of TAP, and details go to the log.

: "${srcdir:?run the tests through make}"
launch=$srcdir/tests/support/launch
scratch=$(mktemp -d)
output=$scratch/output
results=0
status=0
checks_are_shared=false
trap 'rm -rf "$scratch"; echo "1..$results"' EXIT

# quote MARK FILE: its last lines, each ended, so that the next result starts a line.
quote() { tail -n 60 "$2" | awk -v mark="$1" '{print "  " mark " " $0}'; }

pass() { echo "ok $((results += 1)) - $1"; }
skip() { echo "ok $((results += 1)) - $1 # SKIP $2"; }
fail() {
    echo "not ok $((results += 1)) - $1"
    if [[ -f $output ]]; then quote '|' "$output"; fi
}

# A program says "SKIPPED case: reason" for a part of itself that cannot run.
report_skipped_cases() {
    local part reason
    [[ -f $output ]] || return 0
    while IFS=: read -r part reason; do
        skip "$1, $part" "${reason# }"
    done < <(sed -n 's/^SKIPPED //p' "$output" | sort -u)
}

# check NAME COMMAND...: passes if the command does. It is skipped only if its own last run could
# not be simulated. Each repeated run is reported.
check() {
    local name=$1 verdict=0
    shift
    status=0
    rm -f "$output"
    if $checks_are_shared && ! in_share; then return 0; fi
    "$@" >"$scratch/check" 2>&1 || verdict=$?
    grep '^# RETRY' "$scratch/check"
    if ((verdict == 0)); then
        pass "$name"
        report_skipped_cases "$name"
    elif ((status == 77)) && printed '^launch: cannot simulate'; then
        skip "$name" "$(tail -n 1 "$output")"
    else
        fail "$name"
        quote '>' "$scratch/check"
    fi
}

# check_full NAME COMMAND...: a slow check, which only "make check-full" runs.
check_full() { if [[ -n ${TEST_FULL:-} ]]; then check "$@"; fi; }

# start_share NAME: with TEST_SHARE=N, every Nth call of in_share succeeds from here on. The first
# call that does depends on NAME and on TEST_SEED, which is the commit by default, or without git the date.
start_share() {
    [[ ${TEST_SHARE:-1} =~ ^[1-9][0-9]*$ ]] || { fail "TEST_SHARE is \"$TEST_SHARE\", but must be a number above 0" && exit 1; }
    local seed=${TEST_SEED:-$(git -C "$srcdir" rev-parse --short=8 HEAD 2>/dev/null || date +%F)}
    share_turn=$((16#$(md5sum <<<"$1 $seed" | cut -c1-8)))
    if ((${TEST_SHARE:-1} > 1)); then echo "# TEST_SHARE=$TEST_SHARE TEST_SEED=$seed"; fi
}
in_share() { ((share_turn++ % ${TEST_SHARE:-1} == 0)); }

# A script whose checks do not depend on each other calls this, so that TEST_SHARE applies to them.
share_the_checks() { start_share "${0##*/}" && checks_are_shared=true; }

printed() { grep -qE -- "$1" "$output"; }
found_fault() { printed '^FAILED|^strict MPI:|runtime error|Sanitizer'; }

timed_out() { ((status == 124)) || printed '^timeout: sending signal'; }
crashed() { printed 'Segmentation fault|Bus error|Abort|signal (6|7|11)\b'; }

# run_once LAYOUT PROGRAM...: leaves $output and $status.
run_once() {
    status=0
    "$launch" "$@" >"$output" 2>&1 || status=$?
}

# Only MPICH on UCX before 4.2 can print this; see finalize_alarm.c.
mpi_hung_at_the_end() { printed '^simulation: MPI_Finalize hung'; }

# run LAYOUT PROGRAM...: the same, but a run that met that hang and nothing else is repeated, twice
# at most. The library cannot prevent the hang where it runs on only some of the ranks.
run() {
    local attempt
    for attempt in 1 2 3; do
        run_once "$@"
        if ((attempt == 3)) || ! mpi_hung_at_the_end || timed_out || found_fault || crashed; then break; fi
        echo "# RETRY $*: MPICH hung in MPI_Finalize in attempt $attempt"
    done
}

ended_well() { ((status == 0)) && ! mpi_hung_at_the_end; }

# succeeds PATTERN LAYOUT PROGRAM...
succeeds() {
    local pattern=$1
    shift
    run "$@"
    ended_well && printed "$pattern" && ! found_fault
}

# Under another MPI's launcher, each process is a job of one rank, and passes alone.
ran_as_one_job() {
    local jobs
    jobs=$(grep -c '^PASSED' "$output")
    ((jobs == 1)) && return
    echo "the launcher started $jobs separate jobs; ${MPIEXEC:-$LAUNCHER} does not suit this MPI"
    return 1
}

# passes LAYOUT PROGRAM...: a test program checked some data, and found it right.
passes() { succeeds '^PASSED [1-9]' "$@" && ran_as_one_job; }

# measure LAYOUT PROGRAM...: a check that it passes, with its figures as comments.
measure() {
    check "$*" passes "$@"
    if [[ -f $output ]]; then sed -n 's/^MEASURED /# /p' "$output"; fi
}

# stops PATTERN LAYOUT PROGRAM...: the job ended itself, in time, with a failure and that message.
stops() {
    local pattern=$1
    shift
    run "$@"
    ((status != 0)) && ! timed_out && printed "$pattern" && ! printed '^PASSED|^FAILED' &&
        ! mpi_hung_at_the_end
}

# Prints Open MPI's major version, or 0 for another MPI.
open_mpi_release() {
    if [[ $("${LAUNCHER:-mpiexec}" --version 2>&1) =~ Open\ ?(MPI|RTE)\)\ ([0-9]+) ]]; then echo "${BASH_REMATCH[2]}"; else echo 0; fi
}

# refused_with REASON LAYOUT PROGRAM...: for tests/scripts/allocate.
refused_with() { passes "${@:2}" refused && printed "ARMCI_Malloc: cannot allocate \([0-9]+ bytes.*$1"; }

last_processor() { sed -n 's/^Cpus_allowed_list:.*[^0-9]//p' /proc/self/status; }

# For scripts that depend on exact layouts.
needs_simulated_nodes() {
    if [[ -n ${MPIEXEC:-} ]]; then
        skip "$1" "it needs layouts of its own, but MPIEXEC is set"
        exit 0
    fi
}

# needs_matplotlib NAME: leaves $python, or skips the rest of the script.
needs_matplotlib() {
    for python in python3 /usr/bin/python3; do
        if "$python" -c 'import matplotlib' 2>/dev/null; then return; fi
    done
    skip "$1" "it needs Python and Matplotlib"
    exit 0
}

# link COMPILER OUTPUT ARGUMENT...: builds against this build's libarmci, never the system's.
link() {
    local compiler=$1 program=$2
    shift 2
    # shellcheck disable=SC2086
    ./libtool --quiet --tag=CC --mode=link $compiler $TEST_CFLAGS -I"$srcdir/include" -no-install \
        -o "$program" "$@"
}
