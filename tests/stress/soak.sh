#!/usr/bin/env bash
# The random model on fresh seeds, for SOAK_SECONDS on each layout, and the model of churn on as
# many seeds. A failure names its seed, which `tests/api/model SEED` or `model_churn SEED 1` repeats.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
share_the_checks
seconds=${SOAK_SECONDS:-20}
export TEST_LIMIT=$((seconds + 300))

for layout in 1x1 1x2 1x3 1x2,ARMCI_SHM=0 2x1 2x2 2x2,ARMCI_PROGRESS_{RANKS,THREAD}=1; do
    check "$layout" passes "$layout" tests/api/model $((RANDOM * 32768 + RANDOM)) "$seconds"
    [[ ! -f $output ]] || sed -n 's/^seeds/# &/p' "$output"
    check "$layout, churn" passes "$layout" tests/api/model_churn $((RANDOM * 32768 + RANDOM)) "$seconds"
    [[ ! -f $output ]] || sed -n 's/^seeds/# &/p' "$output"
done
