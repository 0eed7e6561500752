#!/usr/bin/env bash
# Costs that grow with the job: in a simulated world, and on 64 real ranks.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
share_the_checks
needs_simulated_nodes "large jobs"
export TEST_LIMIT=${TEST_LIMIT:-600}

for ranks in 1000 10000 100000; do measure solo tests/stress/large_world $ranks; done
measure 2x1,ARMCI_PROGRESS_RANKS=1 tests/stress/counter_flood 100000
for servers in ARMCI_PROGRESS_RANKS=4 ARMCI_PROGRESS_THREAD=1; do
    measure "2x32,$servers" tests/stress/large_node 16
    check "2x32,$servers, the model" passes "2x32,$servers" tests/api/model_churn 1 1
done
