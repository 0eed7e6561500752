#!/usr/bin/env bash
# Programs of our own on a prebuilt Global Arrays: Debian's, or the one that GA_FLAGS links.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"

for flavour in mpich openmpi; do
    if [[ -z ${GA_FLAGS:-} && $($MPICC -show) == *" -I/usr/"*"/$flavour"* ]] &&
        compgen -G "/usr/lib/*/libga-$flavour.a" >/dev/null; then
        GA_FLAGS="-lga-$flavour" after="-lscalapack-$flavour -llapack -lblas -lgfortran -lm"
    fi
done
if [[ -z ${GA_FLAGS:-} ]]; then
    skip "Global Arrays" "none found for this MPI; install libglobalarrays-dev, or set GA_FLAGS"
    exit
fi
read -ra libraries <<<"$GA_FLAGS libarmci.la ${after:-}"

build_c() {
    link "$MPICC" "$scratch/$1" -D_GNU_SOURCE -I"$srcdir/tests/support" "${@:2}" "${libraries[@]}"
}

profile_agrees() {
    local counts
    succeeds '^ARMCI profile' 2x2,ARMCI_PROFILE=1 "$scratch/profiled" &&
        [[ $(grep -c '^counted: ' "$output") == 3 ]] || return
    while IFS= read -r counts; do
        printed "^  get +$counts" && printed "^  accumulate +$counts" || return
    done < <(sed -n 's/^counted: //p' "$output")
}

check "the C client builds" build_c c "$srcdir/tests/clients/ga_client.c" tests/support/libsupport.la
clients=(c)
if $MPIFC --version >/dev/null 2>&1; then
    check "the Fortran client builds" link "$MPIFC" "$scratch/Fortran" -fdefault-integer-8 \
        -fallow-argument-mismatch -w -I/usr/include "$srcdir/tests/clients/ga_client.F90" "${libraries[@]}"
    clients+=(Fortran)
else
    skip "the Fortran client" "there is no $MPIFC"
fi
for layout in 1x1 1x2 2x1 2x2 2x2,STRICT_MPI=1; do
    for client in "${clients[@]}"; do check "$client, $layout" passes $layout "$scratch/$client"; done
done

check "the example builds" build_c example "$srcdir/examples/global_arrays.c"
check "the example" succeeds '^the sum of squares is 4096' 1x2 "$scratch/example"
check "the benchmark builds" build_c bench "$srcdir"/tools/bench/{global_arrays,harness,two_cores}.c
check "the benchmark" succeeds 'all data was right' 1x2 "$scratch/bench" --quick
needs_simulated_nodes "the servers and the profile"
for layout in 2x2,ARMCI_PROGRESS_{THREAD,RANKS}=1,TEST_STOCK_MPI=1 2x2,TEST_DEFAULT_MODE=1; do
    for client in "${clients[@]}"; do check "$client, $layout" passes "$layout" "$scratch/$client"; done
done
check "the counting program builds" build_c profiled "$srcdir/tests/clients/ga_profiled.c"
check "the profile agrees with the program's own counts" profile_agrees
