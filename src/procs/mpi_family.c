#include "procs/mpi_family.h"

#include "base/fail.h"

#include <mpi.h>
#include <string.h>

/* There are two families of MPI, Open MPI and MPICH, and two symbols reveal that the program uses
 * the family that this library was not built for. armci.h defines OTHER_FAMILY_MARKER in any object
 * file that is compiled with that family's mpi.h. OTHER_FAMILY_FUNCTION is that family's
 * MPI_COMM_DUP_FN, so it exists if such an MPI is linked in. */
#define MPICH_FAMILY "MPICH or an MPI derived from it"
#if defined(OPEN_MPI)
#define VERSION_STRING_PREFIX "Open MPI"
#define OWN_FAMILY "Open MPI"
#define OTHER_FAMILY MPICH_FAMILY
#define OTHER_FAMILY_MARKER arx_compiled_for_mpich
#define OTHER_FAMILY_FUNCTION MPIR_Dup_fn
#else
#define VERSION_STRING_PREFIX "MPICH"
#define OWN_FAMILY MPICH_FAMILY
#define OTHER_FAMILY "Open MPI"
#define OTHER_FAMILY_MARKER arx_compiled_for_open_mpi
#define OTHER_FAMILY_FUNCTION OMPI_C_MPI_COMM_DUP_FN
#endif

#if defined(OPEN_MPI) || defined(MPICH)
extern char OTHER_FAMILY_MARKER __attribute__((weak));
void OTHER_FAMILY_FUNCTION(void) __attribute__((weak));

/* A buffer of this size holds the version string of either family of MPI. It is MPICH's
 * MPI_MAX_LIBRARY_VERSION_STRING, which is larger than Open MPI's. */
#define MAX_VERSION_STRING_BYTES 8192

static _Noreturn void fail_wrong_mpi(const char *verb, const char *other)
{
    /* Clear the hooks so that arx_fail does not call MPI. The program's MPI would crash on the
     * handles of the MPI that this library was built for. */
    arx_job_hooks = (struct arx_job_hooks){NULL, NULL};
    arx_current_call_name = "start-up";
    arx_fail("this armci-rma was built for " OWN_FAMILY
             ", but the program was %s %.*s; use one MPI's "
             "compilers for both",
             verb, (int)strcspn(other, ",\n"), other);
}

void arx_mpi_require_same_family(void)
{
    char version[MAX_VERSION_STRING_BYTES];
    int length;

    /* If the other family's function exists, both MPIs are loaded. Fail only if the other MPI
     * receives this library's calls, which the version string shows. */
    if (OTHER_FAMILY_FUNCTION != NULL && MPI_Get_library_version(version, &length) == MPI_SUCCESS &&
        strstr(version, VERSION_STRING_PREFIX) != version)
        fail_wrong_mpi("linked with", version);
    /* Also fail if the program was merely compiled with the other family's mpi.h. A program that
     * calls no MPI function itself loads only this library's MPI, but it would still have the wrong
     * layout of ARMCI_Group, which holds MPI handles. */
    if (&OTHER_FAMILY_MARKER != NULL)
        fail_wrong_mpi("compiled for", OTHER_FAMILY);
}
#else
void arx_mpi_require_same_family(void)
{
}
#endif
