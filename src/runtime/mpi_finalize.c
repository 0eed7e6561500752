#include "runtime/mpi_finalize.h"

#include "os/libraries.h"
#include "procs/mpi_calls.h"
#include "runtime/mode.h"

#include <dlfcn.h>

/* A tool that is linked with the linker's --wrap defines this. */
int wrapper_by_linker(void) __asm__("__wrap_MPI_Finalize") __attribute__((weak));

#if defined(ARX_MAY_BE_MPICH)
/* If MPI is linked statically, there is no shared MPI, or only an unused copy that a preloaded tool
 * has brought in. */
static bool shared_mpi_is_running(void)
{
    int (*initialized)(int *) = dlsym(RTLD_NEXT, "PMPI_Initialized");
    int is_started = false;

    return initialized != NULL && initialized(&is_started) == MPI_SUCCESS && is_started;
}

static int our_mpi_finalize(void)
{
    int (*finalize)(void) =
        shared_mpi_is_running() ? dlsym(RTLD_NEXT, "MPI_Finalize") : (void *)PMPI_Finalize;

    arx_call = "MPI_Finalize";
    arx_mode_end_threads_together();
    return finalize();
}

int MPI_Finalize(void) __attribute__((weak, alias("our_mpi_finalize")));
#endif

bool arx_mpi_finalize_is_wrapped(void)
{
    const void *first = dlsym(RTLD_DEFAULT, "MPI_Finalize");

#if defined(ARX_MAY_BE_MPICH)
    if (first == (void *)our_mpi_finalize)
        first = dlsym(RTLD_NEXT, "MPI_Finalize");
#endif
    return wrapper_by_linker != NULL ||
           (first != NULL && !arx_library_holds(ARX_MPI_LIBRARY_SYMBOL, first));
}
