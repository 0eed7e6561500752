AC_PREREQ([2.69])
AC_INIT([armci-rma],
        m4_esyscmd_s([sed -n 's/^#define ARMCI_RMA_VERSION "\(.*\)"/\1/p' include/armci.h]))
AC_CONFIG_SRCDIR([include/armci.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.13 foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_ARG_VAR([MPICC], [MPI's C compiler; the default is CC if that can compile MPI, else mpicc])
AC_ARG_VAR([LAUNCHER], [MPI's launcher, for the tests; the default is the mpiexec beside MPICC])
AS_IF([test -z "$MPICC" && test -n "$CC"],
      [AS_IF([echo '#include <mpi.h>' | $CC $CPPFLAGS -x c -E - >/dev/null 2>&1],
             [MPICC=$CC],
             [AC_MSG_NOTICE([CC=$CC does not find mpi.h, so looking for mpicc])])])
AC_CHECK_PROGS([MPICC], [mpicc])
AS_IF([test -z "$MPICC"],
      [AC_MSG_ERROR([found no mpicc; install MPICH or Open MPI, or set MPICC])])
CC=$MPICC

AC_PROG_CC
AC_PROG_AWK
AM_PROG_AR
LT_INIT

AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]], [[return MPI_Init(0, 0);]])], [],
               [AC_MSG_ERROR([$CC cannot build an MPI program; set MPICC to MPI's C compiler])])
AC_MSG_CHECKING([which MPI standard $CC provides])
AC_COMPUTE_INT([mpi_version], [MPI_VERSION], [[#include <mpi.h>]], [mpi_version=1])
AC_MSG_RESULT([MPI-$mpi_version])
AS_IF([test "$mpi_version" -lt 3],
      [AC_MSG_ERROR([$CC provides MPI-$mpi_version, but armci-rma needs MPI-3 or later])])
AC_SEARCH_LIBS([pthread_create], [pthread])

# The other programs of this MPI: mpicc.mpich goes with mpiexec.mpich.
set -- $MPICC
MPICC_PATH=`command -v "$[1]"`
mpi_sibling() {
    case $MPICC_PATH in
    */mpicc*) echo "$MPICC_PATH" | sed "s|mpicc\(@<:@^/@:>@*\)\$|$[1]\1|" ;;
    *) echo "$[1]" ;;
    esac
}
: ${LAUNCHER:=`mpi_sibling mpiexec`}
AC_SUBST([MPICC_PATH])
AC_SUBST([MPICXX], [`mpi_sibling mpicxx`])
AC_SUBST([MPIFC], [`mpi_sibling mpif90`])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
