#!/usr/bin/env bash
# A hidden rank ends with the ranks that it serves. A site's launcher needs two nodes of two ranks or more.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
export TEST_LIMIT=${TEST_LIMIT:-40}
MPIEXEC=${MPIEXEC:+${MPIEXEC/--kill-on-bad-exit/}}
program=tests/scripts/start_and_end
layout=2x1,ARMCI_PROGRESS_RANKS=1

# srun waits for every process, so there a hidden rank that stayed would make the run time out.
job_ends() {
    run_once "$layout,ARMCI_TIMEOUT=3" $program "$1"
    printed '^leaving' && ! timed_out && { [[ $1 == exit-0 ]] || ((status != 0)); }
}

# mpiexec kills the whole job when one process ends, which would hide a hidden rank that stayed. So each
# process runs under a shell that outlives it, until all four have ended by themselves.
cat >"$scratch/outlive" <<'END'
folder=$1
shift
"$@"
echo $? >"$folder/$$"
for _ in $(seq 100); do
    if [ "$(cat "$folder"/* | wc -l)" = 4 ]; then touch "$folder.complete" && exit; fi
    sleep 0.1
done
END

# ends_by_itself CASE STATUSES
ends_by_itself() {
    mkdir "$scratch/$1"
    run_once $layout sh "$scratch/outlive" "$scratch/$1" $program "$1"
    printed '^leaving' && [[ -f $scratch/$1.complete && $(sort "$scratch/$1"/* | xargs) == "$2" ]]
}

# Open MPI 5 itself aborts a process whose peer's socket has closed, so there only the job's end can be checked.
if [[ -z $MPIEXEC ]] && (($(open_mpi_release) < 5)); then
    check_full "the others leave by exit(0)" ends_by_itself exit-0 '0 0 0 0'
    check "the others leave by exit(1)" ends_by_itself exit-1 '0 0 1 1'
    cases=(abort timeout)
else
    cases=(exit-0 exit-1 abort timeout)
fi
for case in "${cases[@]}"; do check_full "the job ends by $case" job_ends "$case"; done
check "the program's exit handlers" passes $layout $program exit-handler
