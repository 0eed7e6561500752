#!/usr/bin/env bash
# Shows that the strict MPI bites. Each statement of the library that flushes, orders or settles is
# taken out in turn, and some test has to fail. MUTANTS=PATTERN picks some of them.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
needs_simulated_nodes "mutants"
export TEST_LIMIT=${TEST_LIMIT:-30}
statement='\b(arx_dirty_(order|throttle|flush|flush_all|complete|settle)|arx_rma_separate|arx_route_guard|arx_fence(_all|_group)?|arx_flush_(rank|all))\(|MPI_Win_flush,'
strict=STRICT_MPI=1
killers=("2x1,$strict ordering" "2x1,$strict handles" "2x1,$strict trap_lock_is_held" "2x1,$strict shapes"
    "2x2,$strict ordering" "2x1,$strict model" "2x1,$strict trap_flow_control")

compile() { $MPICC -std=c11 -D_GNU_SOURCE -w -fPIC -I"$srcdir/include" -I"$srcdir/src" -c "$1" -o "$2"; }
object_of() { echo "$scratch/objects/$(tr / _ <<<"$1").o"; }

# survives: every killer passes with the objects as they are.
survives() {
    local killer
    $MPICC -shared -Wl,-Bsymbolic -o "$scratch/mutant.so" "$scratch"/objects/*.o || exit
    for killer in "${killers[@]}"; do
        TEST_PRELOAD=$scratch/mutant.so passes "${killer% *}" "tests/api/${killer#* }" || return
    done
}

# is_killed FILE LINE
is_killed() {
    { echo '#define SKIPPED(...) ((void)0)' && sed -E "$2s/ARX_MPI_WITH\(|${statement%%|MPI_Win*}/SKIPPED(/" "$srcdir/src/$1"; } >"$scratch/mutant.c"
    compile "$scratch/mutant.c" "$(object_of "$1")" && ! survives
}

mkdir "$scratch/objects"
while read -r file; do compile "$srcdir/src/$file" "$(object_of "$file")"; done < <(cd "$srcdir/src" && ls -- */*.c)
check "the library itself survives" survives
while IFS=: read -r file line text; do
    check "$file:$line:$(tr -s ' ' <<<"$text")" is_killed "$file" "$line"
    echo "# status $status: $(grep -m1 -oE '^(FAILED.*/\w+\.c:[0-9]+|strict MPI: .*|armci: .{,90}|.*Caught signal [0-9]+)' "$output")"
    compile "$srcdir/src/$file" "$(object_of "$file")"
done < <(cd "$srcdir/src" && grep -nE "^ +.*($statement)" -- */*.c | grep -E "${MUTANTS:-}")
