#!/usr/bin/env bash
# The examples check their own results. tests/abi runs the profiler, tests/clients the Global Arrays
# example, and make installcheck the CMake project.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"

layouts=(1x2 2x2 "2x2,TEST_DEFAULT_MODE=1")
# A site's launcher may leave no rank to hide.
if [[ -z ${MPIEXEC:-} ]]; then layouts+=("2x2,ARMCI_PROGRESS_RANKS=1"); fi
for layout in "${layouts[@]}"; do
    check "put_get, $layout" succeeds '^rank 0 put 100 on rank 1, and got 100 back' "$layout" examples/put_get
    check "halo, $layout" succeeds '^all halos are right' "$layout" examples/halo
    check "task_counter, $layout" succeeds '^the sum of 1 to 200 is 20100' "$layout" examples/task_counter
    check "prefetch_tasks, $layout" succeeds '^the greatest result is 10000' "$layout" examples/prefetch_tasks
    check "node_matrix, $layout" succeeds '^every rank finds the trace 4950' "$layout" examples/node_matrix
done
