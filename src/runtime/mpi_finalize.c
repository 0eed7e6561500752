#include "runtime/mpi_finalize.h"

#include "os/libraries.h"
#include "procs/mpi_calls.h"
#include "runtime/mode.h"

#include <dlfcn.h>

/* A tool that is linked with the linker's --wrap defines this. */
int wrapper_by_linker(void) __asm__("__wrap_MPI_Finalize") __attribute__((weak));

static void stop_threads(void)
{
    arx_call = "MPI_Finalize";
    arx_mode_end_threads_together();
}

static int our_mpi_finalize(void)
{
    int (*next)(void) = dlsym(RTLD_NEXT, "MPI_Finalize");

    stop_threads();
    /* There is no next definition if MPI is linked statically. */
    return next != NULL ? next() : PMPI_Finalize();
}

#if defined(MPICH)
/* If MPI is linked statically, its own PMPI_Finalize overrides this one. */
static int our_pmpi_finalize(void)
{
    int (*next)(void) = dlsym(RTLD_NEXT, "PMPI_Finalize");

    stop_threads();
    if (next == NULL)
        arx_fail("cannot find MPI's own PMPI_Finalize; link MPI as a shared library");
    return next();
}

int MPI_Finalize(void) __attribute__((weak, alias("our_mpi_finalize")));
int PMPI_Finalize(void) __attribute__((weak, alias("our_pmpi_finalize")));
#endif

bool arx_mpi_finalize_is_wrapped(void)
{
    const void *first = dlsym(RTLD_DEFAULT, "MPI_Finalize");

    if (first == (void *)our_mpi_finalize)
        first = dlsym(RTLD_NEXT, "MPI_Finalize");
    return wrapper_by_linker != NULL ||
           (first != NULL && !arx_library_holds(ARX_MPI_LIBRARY_SYMBOL, first));
}
