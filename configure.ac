AC_PREREQ([2.69])
# include/armci.h and tools/armci-heatmap repeat the version; tests/scripts/plots.sh compares them.
AC_INIT([armci-rma], [2.0.0])
AC_CONFIG_SRCDIR([include/armci.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.13 foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# Neither make nor libtool can quote a folder's name.
for folder in prefix exec_prefix bindir libdir includedir datarootdir datadir docdir mandir; do
    eval "path=\$$folder"
    case $path in
    *[[[:space:]\"\'\`\\\&\|\;\#]]*)
        AC_MSG_ERROR([$folder is "$path", but a folder with a space or one of the shell's special characters in its name cannot be installed into]) ;;
    esac
done

AC_ARG_WITH([default-progress],
            [AS_HELP_STRING([--with-default-progress=auto|none|thread|spare|ranks],
                            [the servers of a job on several nodes whose user has chosen none @<:@auto@:>@])],
            [DEFAULT_PROGRESS=`echo "$withval" | tr -d ' ' | tr A-Z a-z`], [DEFAULT_PROGRESS=auto])
AS_CASE([$DEFAULT_PROGRESS],
        [auto|none|thread|spare|ranks], [],
        [no|off], [DEFAULT_PROGRESS=none],
        [AC_MSG_ERROR([--with-default-progress is "$withval", but takes auto, none, thread, spare or ranks])])
AC_DEFINE_UNQUOTED([ARX_DEFAULT_PROGRESS], ["$DEFAULT_PROGRESS"])
AC_SUBST([DEFAULT_PROGRESS])

AC_ARG_VAR([MPICC], [MPI's C compiler; the default is CC if that can compile MPI, else mpicc])
AC_ARG_VAR([LAUNCHER], [MPI's launcher, for the tests; the default is the mpiexec beside MPICC])
AS_IF([test -z "$MPICC" && test -n "$CC"],
      [AS_IF([echo '#include <mpi.h>' | $CC $CPPFLAGS -x c -E - >/dev/null 2>&1],
             [MPICC=$CC],
             [AC_MSG_NOTICE([CC=$CC does not find mpi.h, so looking for mpicc])])])
AC_CHECK_PROGS([MPICC], [mpicc])
AS_IF([test -z "$MPICC"],
      [AC_MSG_ERROR([found no mpicc; install MPICH or Open MPI, or set MPICC])])

# preprocessed COMPILER TEXT: what becomes of the text.
preprocessed() {
    echo "result: $[2]" | $[1] $CPPFLAGS $CFLAGS -x c -E - 2>/dev/null | tr -d '\n' | sed -n 's/.*result: *//p'
}
same_compiler() {
    test "`preprocessed "$CC" __VERSION__`" = "`preprocessed "$MPICC" __VERSION__`"
}

# MPI's compilers are wrappers, which can be told to run the CC that was asked for.
WRAPPED_CC=
AS_IF([test -n "$CC" && ! same_compiler],
      [AS_IF([$CC -show >/dev/null 2>&1],
             [AC_MSG_WARN([CC=$CC and MPICC=$MPICC are different MPI compilers; using MPICC])],
             [WRAPPED_CC=$CC
              export MPICH_CC="$CC" OMPI_CC="$CC" I_MPI_CC="$CC"
              AS_IF([test -n "`preprocessed "$MPICC" __VERSION__`" && same_compiler],
                    [AC_MSG_NOTICE([$MPICC will run $CC])],
                    [AC_MSG_ERROR([MPICC=$MPICC cannot be made to run CC=$CC; unset one of them])])])])
AC_SUBST([WRAPPED_CC])
AM_CONDITIONAL([WRAPS_CC], [test -n "$WRAPPED_CC"])
CC=$MPICC

# Before anything is linked, which on these systems would fail with no hint of why.
AS_CASE([`preprocessed "$CC" '__linux__ __SIZEOF_POINTER__'`],
        [*__linux__*], [AC_MSG_ERROR([armci-rma needs Linux, but $CC compiles for another system])],
        [*4], [AC_MSG_ERROR([armci-rma needs a 64-bit system, but $CC $CFLAGS compiles for 32 bits])])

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
AC_SEARCH_LIBS([dlopen], [dl])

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
