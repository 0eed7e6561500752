#!/usr/bin/env bash
# The source keeps to the layers and the callbacks that doc/design.md names. A module is a header
# and the source file of the same name.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
objects=$PWD/src
design=$srcdir/doc/design.md
cd "$srcdir/src" || exit

# table HEADING: the first cells of that section's table.
table() { sed -n "/^#* $1\$/,/^#/s/^| \`\([^\`]*\)\`.*/\1/p" "$design"; }

# Both print "USER USED" for each pair of modules.
includes() { grep -r --include='*.[ch]' '^#include ".*/' . | sed -E 's|^\./(.*)\.[ch]:#include "(.*)\.h"|\1 \2|'; }
references() {
    local file object
    find . -name '*.c' | while read -r file; do
        object=$objects/${file%.c}.o
        [[ -f $object ]] || object=${object%/*}/.libs/${object##*/}
        file=${file#./}
        nm -g "$object" | sed "s|^.* \(.\) |${file%.c} \1 |"
    done | awk '$2 == "U" {uses[$1 " " $3]} $2 != "U" {home[$3] = $1}
        END {for (use in uses) {split(use, u); if (u[2] in home) print u[1], home[u[2]]}}'
}

go_downwards() {
    "$1" | awk -v layers="$(table Layers | tr '\n' ' ')" '
        BEGIN {for (count = split(layers, names); count > 0; count--) level[names[count]] = count}
        {split($1, user, "/"); split($2, used, "/")}
        !level[user[1]] || level[used[1]] > level[user[1]] {print; bad = 1}
        END {exit bad || NR < 100}'
}

has_no_circle() { { includes && references; } | tsort >/dev/null; }

callbacks_are_named() {
    diff <(grep -rlE --include='*.h' '\(\*\w+\)\(' . | sed 's|^\.|src|' | sort) <(table Callbacks | sort)
}

# only_in PATTERN PLACES: the pattern occurs, and only in files that match the second.
only_in() {
    local found
    found=$(grep -rlE "$1" . --include='*.[ch]') && ! grep -vE "$2" <<<"$found"
}

check "a folder includes only those below it" go_downwards includes
check "a folder calls only those below it" go_downwards references
check "no modules include or call each other in a circle" has_no_circle
check "the design names every callback" callbacks_are_named
check "only the router knows the channels" only_in 'arx_(rma|client)(_|\b)' '^./channel/(router\.c|rma/|client/)'
check "base, os and shape need no MPI" only_in '<mpi.h>|"armcix?.h"' '^./(procs|profile|memory|channel|server|transfer|malloc|sync|runtime|api)/'
check "only its channel and the test for hardware RMA issue RMA" only_in 'MPI_(Put|Get|Rget|Accumulate|Fetch_and_op|Win_flush\w*),' \
    '^./(channel/rma/|runtime/(probe|hardware_rma).c)'
check "only the settings read the environment" only_in getenv '^./base/settings.c'
check "only the MPI table tests for a vendor" only_in '"MPICH"|"Open MPI"|OMPI_M|MPICH_' '^./procs/(quirks|mpi_family|environment).c'
