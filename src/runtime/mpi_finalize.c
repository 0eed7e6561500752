#include "runtime/mpi_finalize.h"

#include "os/libraries.h"
#include "procs/mpi_calls.h"
#include "runtime/mode.h"

#include <dlfcn.h>

/* This symbol exists only if a tool wraps MPI_Finalize by means of the linker's --wrap option. */
int linker_wrapped_finalize(void) __asm__("__wrap_MPI_Finalize") __attribute__((weak));

#if defined(ARX_MAY_BE_MPICH)
/* Returns whether a shared MPI library is loaded and has been initialised. The result is false if
 * MPI is linked statically: the process then has no shared MPI, or only an unused copy that a
 * preloaded tool has brought in. */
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

    arx_current_call_name = "MPI_Finalize";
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
    return linker_wrapped_finalize != NULL ||
           (first != NULL && !arx_library_holds(ARX_MPI_LIBRARY_SYMBOL, first));
}
