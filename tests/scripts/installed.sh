#!/usr/bin/env bash
# make installcheck: builds and runs an example in each way that users do, against the installation
# and against a copy of it in another place. Nothing here sets LD_LIBRARY_PATH.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
: "${bindir:?}" "${libdir:?}" "${includedir:?}" "${pkgdatadir:?}"
export TEST_SUPPORT=$PWD/tests/support
cd "$scratch" || exit

has() { command -v "$1" >/dev/null; }

loads_this_library() {
    local loaded
    loaded=$(ldd "$1" | sed -n 's/.*libarmci.* => \(.*\) (.*/\1/p')
    [[ $loaded -ef $libdir/libarmci.so ]]
}

# runs KIND PROGRAM: it works, it is linked as KIND, and the ARMCI in it is this one.
runs() {
    if [[ $1 == shared ]]; then loads_this_library "$2"; else ! ldd "$2" | grep libarmci; fi &&
        succeeds '^rank 0 put 100' 1x2,ARMCI_VERBOSE=1 "$2" && printed '^armci-rma [0-9]'
}

# with_flags KIND FLAGS
with_flags() {
    local flags=$2
    if [[ $1 == static ]]; then flags=${flags/-larmci/-Wl,-Bstatic -larmci -Wl,-Bdynamic}; fi
    # shellcheck disable=SC2086
    $MPICC $TEST_CFLAGS -M "$pkgdatadir/examples/put_get.c" $flags >headers &&
        [[ $(grep -o '[^ ]*/armci\.h' headers | head -n 1) -ef $includedir/armci.h ]] &&
        $MPICC $TEST_CFLAGS "$pkgdatadir/examples/put_get.c" $flags -o put_get && runs "$1" ./put_get
}

with_cmake() {
    rm -rf consumer
    cmake -S "$pkgdatadir/examples/cmake" -B consumer -DARMCI_DIR="$libdir/cmake/ARMCI" \
        -DARMCI_USE_STATIC_LIBS="$([[ $1 == static ]] && echo ON)" &&
        cmake --build consumer && runs "$1" consumer/put_get
}

check_each_way_to_link() {
    local kind where=$1
    export PKG_CONFIG_PATH=$libdir/pkgconfig
    for kind in shared:so static:a; do
        [[ -f $libdir/libarmci.${kind#*:} ]] || continue
        kind=${kind%:*}
        check "armci-config, $kind$where" with_flags "$kind" "$("$bindir/armci-config" --cppflags --ldflags --libs)"
        if has pkg-config; then
            check "pkg-config, $kind$where" with_flags "$kind" "$(pkg-config --cflags --libs armci)"
        else
            skip "pkg-config, $kind$where" "it is not installed"
        fi
        if has cmake; then
            check "CMake, $kind$where" with_cmake "$kind"
        else
            skip "CMake, $kind$where" "it is not installed"
        fi
    done
}

tools_load_this_library() { loads_this_library "$bindir/armci-check" && loads_this_library "$bindir/armci-bench"; }

compares_with_itself() {
    "$bindir/armci-bench-compare" --peer self --launcher "$launch 1x2" --only "get 8 B" --quick --rounds 1 |
        grep '^| get 8 B'
}

check_tools() {
    check "armci-check$1" succeeds '^verdict: all right' 1x2 "$bindir/armci-check"
    if [[ -f $libdir/libarmci.so ]]; then check "the tools' library$1" tools_load_this_library; fi
    if has python3; then check "armci-bench-compare$1" compares_with_itself; fi
}

# as_written PATTERN COMMANDS: runs commands from the manual, where mpicc and mpiexec are this MPI's.
as_written() {
    (
        # shellcheck disable=SC2086,SC2317
        mpicc() { command $MPICC "$@"; }
        # shellcheck disable=SC2317
        mpiexec() { "$launch" "1x$2" "${@:3}"; }
        # shellcheck disable=SC2317
        mpiexec.mpich() { mpiexec "$@"; }
        PREFIX=$("$bindir/armci-config" --prefix)
        export PREFIX PATH=$bindir:$PATH
        rm -f a.out app first put_get
        eval "${2//$'\n'/ && }"
    ) >"$output" 2>&1 && printed "$1"
}

# block LANGUAGE PAGE HEADING: the first such block of code after the heading, with its continued
# lines joined.
block() {
    awk -v language="$1" -v heading="# $3" '
        /^#/ && index($0, heading) {found = 1}
        found && $0 == "```" language {inside = 1; next}
        inside && /^```/ {exit}
        inside' "$srcdir/$2" | sed -z 's/\\\n//g'
}

check_manual() {
    local line lines
    block c README.md "A first program" >first.c
    check "the README's program" as_written '^rank 1 received 0' "$(block sh README.md "A first program")"

    ln -s "$pkgdatadir/examples" examples
    check "the tutorial's commands" as_written '^rank 1 put 101' "$(block sh doc/tutorial.md "Allocate, put")"

    cp examples/put_get.c app.c
    mapfile -t lines < <(block sh doc/tutorial.md "Other ways to link")
    check "the tutorial has link lines" test "${#lines[@]}" -gt 0
    for line in "${lines[@]}"; do
        if [[ $line == *pkg-config* ]] && ! has pkg-config; then
            skip "$line" "pkg-config is not installed"
        elif [[ $line == *PREFIX* && ! $libdir -ef $bindir/../lib ]]; then
            skip "$line" "the library is not in PREFIX/lib"
        else
            check "$line" as_written '^rank 1 put 101' "$line"$'\nmpiexec -n 2 ./a.out'
        fi
    done

    cp examples/global_arrays.c app.c
    if [[ $($MPICC -show) == *" -I/usr/"*/mpich* ]] && compgen -G '/usr/lib/*/libga-mpich.a' >/dev/null; then
        check "the link line for Debian's Global Arrays" as_written '^armci-rma [0-9]' \
            $'export ARMCI_VERBOSE=1\n'"$(block sh doc/running.md "With Debian's Global Arrays")"
    else
        skip "the link line for Debian's Global Arrays" "it needs that package and Debian's MPICH"
    fi
}

check_each_way_to_link ""
check_tools ""
check_manual

moved=$scratch/moved
mkdir "$moved"
cp -RP --parents "$bindir"/armci-* "$libdir"/{libarmci.*,pkgconfig/armci.pc,cmake/ARMCI} \
    "$includedir"/{armci,armcix,message,parmci}.h "$pkgdatadir" "$moved"
bindir=$moved$bindir libdir=$moved$libdir includedir=$moved$includedir pkgdatadir=$moved$pkgdatadir
check_each_way_to_link ", moved"
check_tools ", moved"
