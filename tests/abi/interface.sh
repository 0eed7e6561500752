#!/usr/bin/env bash
# The exported names, the headers in every language, and the profiling interface.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
export LC_ALL=C
names=$srcdir/tests/abi/names.txt

with_twins() { sed -E -e p -e '/COMM_WORLD/d; s/^A/PA/; s/^a/pa/' "$names" | sort; }

exports_the_pinned_names() {
    diff <(with_twins) <(nm -D --defined-only .libs/libarmci.so | awk '$3 !~ /^(_|P?MPI_Finalize$)/ {print $3}' | sort)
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
    check "a profiler intercepts a shared link" profiler_intercepts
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
