#!/usr/bin/env bash
# The source keeps to its layers.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
cd "$srcdir/src" || exit

includes_only_lower_layers() {
    local layer allowed=
    for layer in base shape procs memory path server engine api; do
        allowed+=${allowed:+|}$layer
        if grep -rn '#include ".*/' $layer --include='*.[ch]' | grep -vE "\"($allowed)/"; then return 1; fi
    done
}

# only_in PATTERN PLACES: the pattern occurs, and only in files that match the second.
only_in() {
    local found
    found=$(grep -rlE "$1" . --include='*.[ch]') && ! grep -vE "$2" <<<"$found"
}

check "a folder includes only those below it" includes_only_lower_layers
check "base and shape need no MPI" only_in '<mpi.h>|"armcix?.h"' '^./(procs|memory|path|server|engine|api)/'
check "only path issues RMA" only_in 'MPI_(Put|Get|Rget|Accumulate|Fetch_and_op|Win_flush\w*),' '^./path/'
check "only the settings read the environment" only_in getenv '^./base/settings.c'
check "only the MPI table tests for a vendor" only_in '"MPICH"|"Open MPI"|OMPI_M|MPICH_' '^./procs/(quirks|mpi_family).c'
