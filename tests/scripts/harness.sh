#!/usr/bin/env bash
# The harness itself: it must not call a run passed or skipped that was neither.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
unset MPIEXEC

# Stands in for the launcher. Its nth call runs the nth line of the script.
cat >"$scratch/launch" <<'END'
#!/usr/bin/env bash
line=$(head -n 1 "$SCRIPT")
sed -i 1d "$SCRIPT"
eval "${line:-exit 99}"
END
chmod +x "$scratch/launch"

good='echo PASSED 5 checks'
hang="$good; echo 'simulation: MPI_Finalize hung inside MPI'"
unsimulated='echo "launch: cannot simulate these nodes: no reason"; exit 77'

# reports PATTERN CHECKS RUN...: with those runs, the checks print lines that, joined, match.
reports() {
    printf '%s\n' "${@:3}" >"$scratch/script"
    SCRIPT=$scratch/script bash -c ". '$srcdir/tests/support/tap.sh'; launch=$scratch/launch; $2" |
        grep -v '^  ' | tr '\n' '|' >"$output"
    printed "^$1\|1\.\.[0-9]+\|$"
}

passing='check a passes 1x2 program'
stopping='check a stops message 1x2 program'
retry='# RETRY [^|]*\|'
check "a good run passes" reports 'ok 1 - a' "$passing" "$good"
check "a skipped case is counted once" reports 'ok 1 - a\|ok 2 - a, part # SKIP why' "$passing" \
    "echo SKIPPED part: why; echo SKIPPED part: why; $good"
check "a silent run fails" reports 'not ok 1 - a' "$passing" true
check "a run without checks fails" reports 'not ok 1 - a' "$passing" 'echo PASSED 0 checks'
check "a crash after PASSED fails" reports 'not ok 1 - a' "$passing" "$good; exit 139"
check "a timeout after PASSED fails" reports 'not ok 1 - a' "$passing" "$good; exit 124"
check "one rank's failure fails" reports 'not ok 1 - a' "$passing" "$good; echo FAILED"
check "several jobs of one rank fail" reports 'not ok 1 - a' "$passing" "$good; $good"
check "nodes that cannot be simulated are a skip" reports 'ok 1 - a # SKIP .*no reason' "$passing" "$unsimulated"
check "that skip does not hide the next failure" reports 'ok 1 - a # SKIP [^|]*\|not ok 2 - b' \
    "$passing; check b false" "$unsimulated"
check "a failure's unfinished line does not hide the next result" reports 'not ok 1 - a\|not ok 2 - b' \
    "$passing; check b false" 'printf unfinished; exit 1'
check "a program's own status 77 fails" reports 'not ok 1 - a' "$passing" 'exit 77'
check "a repeat is reported" reports "${retry}ok 1 - a" "$passing" "$hang; exit 1" "$good"
check "a run that always hangs fails" reports "$retry${retry}not ok 1 - a" "$passing" "$hang" "$hang" "$hang" "$good"
check "a crash is not repeated" reports 'not ok 1 - a' "$passing" "$hang; echo Segmentation fault; exit 139" "$good"
check "a failure is not repeated" reports 'not ok 1 - a' "$passing" "$hang; echo FAILED; exit 1" "$good"
check "an expected stop passes" reports 'ok 1 - a' "$stopping" 'echo message; exit 1'
check "a stop with status 0 fails" reports 'not ok 1 - a' "$stopping" 'echo message'
check "a stop by timeout fails" reports 'not ok 1 - a' "$stopping" 'echo message; exit 124'
check "a stop that needed SIGKILL after the timeout fails" reports 'not ok 1 - a' "$stopping" \
    'echo message; echo "timeout: sending signal KILL to command"; exit 137'
check "a stop with another message fails" reports 'not ok 1 - a' "$stopping" 'echo other; exit 1'

check "a slow check is left out" reports 'ok 1 - a' 'TEST_FULL=; check a true; check_full b false'
check "but not from the full matrix" reports 'ok 1 - a\|not ok 2 - b' 'TEST_FULL=1; check a true; check_full b false'
check "a share of a script's checks" reports '# TEST_SHARE=2 TEST_SEED=5\|ok 1 - (a\|ok 2 - c|b\|ok 2 - d)' \
    "TEST_SHARE=2 TEST_SEED=5; share_the_checks; $(printf 'check %s true;' a b c d)"

# share_of SEED: prints which of six layouts run-test takes for a third of them.
share_of() {
    TEST_SHARE=3 TEST_SEED=$1 STRICT_MPI='' TEST_LAYOUTS='0x1 0x2 0x3 0x4 0x5 0x6' "$srcdir/tests/support/run-test" program >"$output"
    printed "^# TEST_SHARE=3 TEST_SEED=$1$" && sed -n 's/^not ok . - //p' "$output" | xargs
}
shares_vary_and_cover_everything() {
    [[ $(share_of 1) == "$(share_of 1)" ]] &&
        [[ $(for seed in {1..8}; do share_of "$seed"; done | sort -u | xargs) == '0x1 0x4 0x2 0x5 0x3 0x6' ]]
}
check "the seed chooses the share" shares_vary_and_cover_everything

# The real launcher.
starts() {
    # shellcheck disable=SC2016
    run "$1" sh -c 'echo "one of $TEST_RANKS on $TEST_NODES"'
    [[ $(grep -c "^one of $3$" "$output") == "$2" ]]
}
is_limited() { TEST_LIMIT=1 run solo sleep 30 && ((status == 124)); }
check "a run is limited in time" is_limited
check "a senseless layout is refused" stops 'the layout is "0x2"' 0x2 true
check "uneven nodes" starts 2+1 3 '3 on 2'
check "hidden ranks are added to each node" starts 2+1,ARMCI_PROGRESS_RANKS=1 5 '3 on 2'
check "but not to a single node" starts 1x2,ARMCI_PROGRESS_RANKS=1 2 '2 on 1'
