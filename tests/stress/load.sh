#!/usr/bin/env bash
# Heavy loads, at one and ten times the size; LOAD_SIZES=1 leaves out the second, which needs 10 GiB.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
share_the_checks
export TEST_LIMIT=${TEST_LIMIT:-600}
load=tests/stress/load

hosts=("ARMCI_PROGRESS_RANKS=1" "ARMCI_PROGRESS_THREAD=1")

for layout in 1x2 2x1 "${hosts[@]/#/2x1,}"; do
    for size in ${LOAD_SIZES:-1 10}; do
        measure "$layout" tests/api/trap_flow_control $((100000 * size))
        measure "$layout" $load handles $((1000 * size))
        measure "$layout" $load allocations $((500 * size))
        measure "$layout" $load mutexes $((500 * size))
        measure "$layout" $load churn $((10000 * size))
        measure "$layout" $load huge $((512 * size))
        measure "$layout" $load large $((110 * size))
    done
    check "$layout, 2000 allocations with 256 files" passes "$layout" \
        bash -c 'ulimit -n 256; exec "$@"' - $load allocations 2000
done
for layout in 1x2 2x1 2x2 "${hosts[@]/#/2x2,}"; do
    check "$layout, contended updates" passes "$layout" tests/api/atomics 10000
done
for layout in 1x8 2x4 "${hosts[@]/#/2x4,}"; do
    for program in atomics mutexes model; do check "$layout, $program" passes "$layout" tests/api/$program; done
done
for layout in 2x1 2x2 3+1 2x4 2x8 "${hosts[@]/#/2x2,}" "${hosts[@]/#/2x8,}"; do measure "$layout" $load costs 1000; done
