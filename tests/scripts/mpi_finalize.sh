#!/usr/bin/env bash
# The end of MPI: with a server thread still running, under a tool that wraps MPI_Finalize, and with sessions.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
needs_simulated_nodes "the end of MPI"
export TEST_LIMIT=${TEST_LIMIT:-30}
program=tests/scripts/mpi_finalize
tool=$srcdir/tests/scripts/finalize_tool.c
threads=2x1,ARMCI_PROGRESS_THREAD=1 ranks=2x1,ARMCI_PROGRESS_RANKS=1

# build NAME ARGUMENT...: the program again, with those arguments.
build() {
    link "$MPICC" "$scratch/$1" -D_GNU_SOURCE -I"$srcdir/tests/support" "$srcdir/$program.c" "${@:2}" \
        tests/support/libsupport.la libarmci.la -ldl
}

# tool_sees RANKS LAYOUT PROGRAM CASE
tool_sees() { passes "${@:2}" && printed "^the tool saw $1 ranks"; }
preloaded() { TEST_PRELOAD="${TEST_PRELOAD:-} $scratch/tool.so" "$@"; }
restarts_without_servers() { preloaded tool_sees 4 $ranks $program twice && printed 'going on without the hidden ranks'; }
restarts_with_servers() { passes $ranks $program twice && printed '^second mode: 2 hidden'; }
goes_on() { build stub -DTAKES_ADDRESS -fno-pie -no-pie && passes $ranks "$scratch/stub" both && printed '^the program goes on'; }

# Debian's MPICH has an archive.
ends_static_mpi() {
    # shellcheck disable=SC2086
    $MPICC $TEST_CFLAGS -o "$scratch/all-static" $program.o tests/support/.libs/libsupport.a .libs/libarmci.a \
        -l:libmpich.a -lucp -lucs -lhwloc -lm && passes $threads "$scratch/all-static" running
}

# shellcheck disable=SC2086
$MPICC $TEST_CFLAGS -shared -fPIC -o "$scratch/tool.so" "$tool"
build with-tool "$tool"

check "a server thread is still running" passes 2x2,ARMCI_PROGRESS_THREAD=1 $program running
check "the same under a preloaded tool" preloaded tool_sees 2 $threads $program running
if [[ -f .libs/libarmci.so ]]; then
    check_full "the same with a tool in the program" tool_sees 2 $threads "$scratch/with-tool" running
fi
check "hidden ranks under a preloaded tool" preloaded tool_sees 4 $ranks $program both
check "hidden ranks with a tool in the program" tool_sees 4 $ranks "$scratch/with-tool" both
check_full "hidden ranks, a tool and armci_msg_finalize" preloaded tool_sees 4 $ranks $program by-armci
check_full "a second start under a tool" restarts_without_servers
check_full "a second start with no tool" restarts_with_servers
check "a program without PIC goes on after MPI_Finalize" goes_on
if [[ -f .libs/libarmci.a ]]; then
    build static -static-libtool-libs
    check "a static link, a thread and a preloaded tool" preloaded tool_sees 2 $threads "$scratch/static" running
    check_full "a static link, hidden ranks and a preloaded tool" preloaded tool_sees 4 $ranks "$scratch/static" both
    if [[ $($MPICC -show) == *" -I/usr/"*/mpich* ]]; then check_full "MPI is linked statically too" ends_static_mpi; fi
else
    skip "static links" "there is no static library"
fi
if nm $program | grep -q MPI_Session_init; then
    for layout in 1x2 2x1; do check "a program that has only a session, $layout" passes $layout $program session; done
else
    skip "sessions" "this MPI has none"
fi
