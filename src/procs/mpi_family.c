#include "procs/mpi_family.h"

#include "base/fail.h"

#include <mpi.h>
#include <string.h>

/* OTHER_MARK is defined by objects that saw both armci.h and the other family's mpi.h.
 * OTHER_FUNCTION is that family's MPI_COMM_DUP_FN, which all its members export. */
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

/* MPICH's limit, which is the larger. */
#define LONGEST_VERSION 8192

static _Noreturn void refuse(const char *verb, const char *other)
{
    /* The job hooks would pass our MPI's handles to the other MPI. */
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

    /* With both MPIs loaded, what counts is which of them gets our calls. */
    if (OTHER_FUNCTION != NULL && MPI_Get_library_version(version, &length) == MPI_SUCCESS &&
        strstr(version, VENDOR) != version)
        refuse("linked with", version);
    /* A program that calls no MPI function loads only our MPI, but has the wrong ARMCI_Group. */
    if (&OTHER_MARK != NULL)
        refuse("compiled for", OTHER_FAMILY);
}
#else
void arx_mpi_require_same_family(void)
{
}
#endif
