#!/usr/bin/env bash
# A program that was built with the other family of MPI stops, and names both.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"

if $MPICC -x c -dM -E - <<<'#include <mpi.h>' | grep -q 'define OPEN_MPI '; then
    other=mpicc.mpich names='built for Open MPI, but the program was .*MPICH'
else
    other=mpicc.openmpi names='built for MPICH.*, but the program was .*Open MPI'
fi
# MPIs from two sources may bring two versions of UCX, and then the program cannot even be loaded.
if [[ ! -f .libs/libarmci.so || $LAUNCHER != /usr/bin/* ]] || ! command -v $other >/dev/null; then
    skip "the other MPI's compiler" "it needs Debian's two MPIs and the shared library"
    exit
fi

# build COMPILER FLAG...: without libtool, which would add our MPI to the link.
build() {
    # shellcheck disable=SC2086
    $1 "${@:2}" -I"$srcdir/include" "$srcdir/tests/abi/other_mpi.c" -o "$scratch/program" \
        -Wl,--as-needed,-rpath,"$PWD/.libs" -L.libs -larmci $TEST_CFLAGS
}

is_refused() { build $other "$@" && stops "^armci: start-up: .*$names" solo "$scratch/program"; }
is_accepted() { build "$MPICC" "$@" && succeeds '^the program ran' solo "$scratch/program"; }

check "a program that calls the other MPI" is_refused -DCALLS_MPI
check "the same, from another header" is_refused -DCALLS_MPI -DOWN_DECLARATIONS
check "a program that only saw the other MPI's header" is_refused
check "a program for our MPI" is_accepted -DCALLS_MPI
check "the same, from another header" is_accepted -DCALLS_MPI -DOWN_DECLARATIONS
