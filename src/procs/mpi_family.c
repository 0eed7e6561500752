#include "procs/mpi_family.h"

#include "base/fail.h"

#include <mpi.h>
#include <string.h>

/* armci.h defines OTHER_MARK in any object that is compiled with the other family's mpi.h.
 * OTHER_FUNCTION is that family's MPI_COMM_DUP_FN, so it exists if such an MPI is linked in. */
#define MPICH_FAMILY "MPICH or an MPI derived from it"
#if defined(OPEN_MPI)
#define VENDOR "Open MPI"
#define FAMILY "Open MPI"
#define OTHER_FAMILY MPICH_FAMILY
#define OTHER_MARK arx_compiled_for_mpich
#define OTHER_FUNCTION MPIR_Dup_fn
#else
#define VENDOR "MPICH"
#define FAMILY MPICH_FAMILY
#define OTHER_FAMILY "Open MPI"
#define OTHER_MARK arx_compiled_for_open_mpi
#define OTHER_FUNCTION OMPI_C_MPI_COMM_DUP_FN
#endif

#if defined(OPEN_MPI) || defined(MPICH)
extern char OTHER_MARK __attribute__((weak));
void OTHER_FUNCTION(void) __attribute__((weak));

/* The larger of the two families' MPI_MAX_LIBRARY_VERSION_STRING, which is MPICH's. */
#define LONGEST_VERSION 8192

static _Noreturn void refuse(const char *verb, const char *other)
{
    /* Fail without calling MPI, since the other MPI would crash on our MPI's handles. */
    arx_job_hooks = (struct arx_job_hooks){NULL, NULL};
    arx_call = "start-up";
    arx_fail("this armci-rma was built for " FAMILY ", but the program was %s %.*s; use one MPI's "
             "compilers for both",
             verb, (int)strcspn(other, ",\n"), other);
}

void arx_mpi_require_same_family(void)
{
    char version[LONGEST_VERSION];
    int length;

    /* Both MPIs are loaded. That does harm only if the other one receives our calls. */
    if (OTHER_FUNCTION != NULL && MPI_Get_library_version(version, &length) == MPI_SUCCESS &&
        strstr(version, VENDOR) != version)
        refuse("linked with", version);
    /* A program that calls no MPI function itself loads only our MPI. It would still have the wrong
     * layout of ARMCI_Group, which holds MPI's handles. */
    if (&OTHER_MARK != NULL)
        refuse("compiled for", OTHER_FAMILY);
}
#else
void arx_mpi_require_same_family(void)
{
}
#endif
