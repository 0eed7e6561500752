#!/usr/bin/env bash
# The exported names, the headers in every language, and the profiling interface.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
export LC_ALL=C
names=$srcdir/tests/abi/names.txt

with_twins() { sed -E -e p -e '/COMM_WORLD/d; s/^A/PA/; s/^a/pa/' "$names" | sort; }

# Prints NAME@@VERSION for each exported symbol, or just NAME if it has no version.
exports() { nm -D --defined-only --with-symbol-versions .libs/libarmci.so | awk '$2 != "A" {print $3}'; }

exports_the_pinned_names() { diff <(with_twins) <(exports | grep -vE '^P?MPI_Finalize$' | cut -d@ -f1 | sort); }

names_in() { exports | sed -n "s/@@ARMCI_RMA_$1\$//p" | sort; }

# The checksum is that of the sorted names that release 1.1.0 exported.
versions_are_pinned() {
    [[ $(names_in 1.1 | cksum) == '1830250843 5994' ]] &&
        diff <(names_in 2.0) <(printf '%s\n' {,P}ARMCIX_{Compare_swap_{int,long},Group_barrier,NbFetch_add_long}) &&
        readelf -d .libs/libarmci.so | grep -F '[libarmci.so.1]'
}

# Releases before 2.0 had no symbol versions. A library of empty functions stands in for one while the
# program is linked, and the program then runs on this build, with every name bound at its start.
unversioned_program_runs() {
    names_in 1.1 | sed '/COMM_WORLD/d; s/.*/void &(void) {}/' >"$scratch/old.c"
    # shellcheck disable=SC2086
    $MPICC $TEST_CFLAGS -shared -fPIC -Wl,-soname,libarmci.so.1 -o "$scratch/old.so" "$scratch/old.c" &&
        $MPICC $TEST_CFLAGS -I"$srcdir/include" -o "$scratch/old" "$srcdir/examples/put_get.c" "$scratch/old.so" -Wl,-z,now &&
        ! grep -q 'ARMCI_RMA_1\.1' "$scratch/old" &&
        succeeds '^rank 0 put 100' "1x2,LD_LIBRARY_PATH=$PWD/.libs:${LD_LIBRARY_PATH:-}" "$scratch/old"
}

# The program asks for versioned names, and the preloaded profiler defines them without a version.
preloaded_profiler_intercepts() {
    # shellcheck disable=SC2086
    $MPICC $TEST_CFLAGS -shared -fPIC -Dmain=unused -I"$srcdir/include" -o "$scratch/profiler.so" "$srcdir/examples/profiler.c" &&
        link "$MPICC" "$scratch/plain" "$srcdir/examples/put_get.c" libarmci.la && grep -q 'ARMCI_RMA_1\.1' "$scratch/plain" &&
        TEST_PRELOAD="${TEST_PRELOAD:-} $scratch/profiler.so" succeeds '^rank 0 made 1 puts' 1x2 "$scratch/plain"
}

archive_has_only_our_prefixes() {
    nm -g --defined-only .libs/libarmci.a | awk 'NF == 3 && $3 !~ /^(arx_|_|P?MPI_Finalize$)/ {print $3}' | sort -u |
        diff <(with_twins) -
}

headers_declare_the_pinned_names() {
    # shellcheck disable=SC2086
    echo '#include <armcix.h>' | $MPICC -I"$srcdir/include" -x c -E - |
        grep -oE '\b([Pp]?(ARMCIX?|armci)_\w+\(|ARMCI_COMM_WORLD)' | tr -d '(' | sort -u |
        diff <(with_twins) -
}

calls_no_weak_name() {
    ! grep -rnE '^[^"/*]*\b(ARMCIX?_[A-Z][a-z]\w*|armci_[a-z_]+)\(' "$srcdir/src" --include='*.[ch]'
}

# The typed calls are tested through macros that paste their names together.
every_call_is_tested() {
    local name
    while read -r name; do
        name=$(sed -E 's/Value(Int|Long|Float|Double)$/Value##/; s/_(i|l|ll|f|d)gop$/_##letters##gop/
                       s/(Nb...)[SV]$/\1##Suffix/' <<<"$name")
        grep -rqE "\b$name(\b|Name)" "$srcdir/tests/api" "$srcdir/tests/scripts" || {
            echo "no test calls $name"
            return 1
        }
    done <"$names"
}

compiles_as() {
    local compiler=$1 language=$2 standard=$3 header
    local flags=(-x "$language" -std="$standard" -Wall -Wextra -pedantic -Werror -c -o "$scratch/object.o"
        -I"$srcdir/include" -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX)
    $compiler "${flags[@]}" "$srcdir/tests/abi/legacy_source.c" || return
    for header in armci armcix message parmci; do
        printf '#include <%s.h>\n#include <%s.h>\n' $header $header | $compiler "${flags[@]}" - || return
    done
}

warns_of_positional_vector() {
    echo 'armci_giov_t vector = {0, 0, 100, 8};' | $MPICC -I"$srcdir/include" -include armci.h -x c -fsyntax-only - 2>&1 |
        grep designated_init
}

profiler_intercepts() {
    link "$MPICC" "$scratch/profiled" "$srcdir/examples/profiler.c" "$@" libarmci.la &&
        succeeds '^rank 0 made 3 puts of 24 bytes' 1x2 "$scratch/profiled"
}

check "the headers declare the pinned names" headers_declare_the_pinned_names
check "the library calls no weak name" calls_no_weak_name
check "every call has a test" every_call_is_tested
if [[ -f .libs/libarmci.so ]]; then
    check "the shared library exports the pinned names" exports_the_pinned_names
    check "each name has the version of its release" versions_are_pinned
    check "a program that was linked without versions runs" unversioned_program_runs
    check "a profiler intercepts a shared link" profiler_intercepts
    check "a preloaded profiler intercepts" preloaded_profiler_intercepts
fi
if [[ -f .libs/libarmci.a ]]; then
    check "the archive keeps to our prefixes" archive_has_only_our_prefixes
    check "a profiler intercepts a static link" profiler_intercepts -static-libtool-libs
fi
if echo __clang__ | $MPICC -x c -E -P - | grep -q __clang__; then
    check "a positional initialiser of a vector draws a warning" warns_of_positional_vector
else
    skip "a positional initialiser of a vector draws a warning" "Clang has no such warning"
fi
for standard in c99 c11 c17 c2x c++11 c++17; do
    compiler=$MPICC
    if [[ $standard == c++* ]]; then compiler=$MPICXX; fi
    if $compiler -x "${standard%%[0-9]*}" -std=$standard -fsyntax-only /dev/null 2>/dev/null; then
        check "legacy source compiles as $standard" compiles_as "$compiler" "${standard%%[0-9]*}" $standard
    else
        skip "legacy source compiles as $standard" "$compiler does not know it"
    fi
done
