#!/usr/bin/env bash
# make installcheck: builds and runs an example against the installation, in each way that users do.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
: "${bindir:?}" "${libdir:?}" "${includedir:?}" "${pkgdatadir:?}"
examples=$pkgdatadir/examples
export LD_LIBRARY_PATH=$libdir${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} PKG_CONFIG_PATH=$libdir/pkgconfig

# runs KIND PROGRAM: it works, it is linked as KIND, and the ARMCI in it is this one.
runs() {
    if ldd "$2" | grep -q "=> $libdir/libarmci"; then [[ $1 == shared ]]; else [[ $1 == static ]]; fi &&
        succeeds '^rank 0 put 100' 1x2,ARMCI_VERBOSE=1 "$2" && printed '^armci-rma [0-9]'
}

# with_flags KIND FLAGS
with_flags() {
    local flags=$2
    if [[ $1 == static ]]; then flags=${flags/-larmci/-Wl,-Bstatic -larmci -Wl,-Bdynamic}; fi
    # shellcheck disable=SC2086
    $MPICC $TEST_CFLAGS "$examples/put_get.c" $flags -o "$scratch/put_get" && runs "$1" "$scratch/put_get"
}

with_cmake() {
    cmake -S "$examples/cmake" -B "$scratch/$1" -DARMCI_DIR="$libdir/cmake/ARMCI" \
        -DARMCI_USE_STATIC_LIBS="$([[ $1 == static ]] && echo ON)" &&
        cmake --build "$scratch/$1" && runs "$1" "$scratch/$1/put_get"
}

for kind in shared:so static:a; do
    [[ -f $libdir/libarmci.${kind#*:} ]] || continue
    kind=${kind%:*}
    check "-larmci, $kind" with_flags "$kind" "-I$includedir -L$libdir -larmci"
    check "armci-config, $kind" with_flags "$kind" "$("$bindir/armci-config" --cppflags --ldflags --libs)"
    if command -v pkg-config >/dev/null; then
        check "pkg-config, $kind" with_flags "$kind" "$(pkg-config --cflags --libs armci)"
    else
        skip "pkg-config, $kind" "it is not installed"
    fi
    if command -v cmake >/dev/null; then
        check "CMake, $kind" with_cmake "$kind"
    else
        skip "CMake, $kind" "it is not installed"
    fi
done
check "armci-check" succeeds '^verdict: all right' 1x2 "$bindir/armci-check"
