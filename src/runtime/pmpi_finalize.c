/* This file wraps PMPI_Finalize, to stop the server thread before MPI ends. Only the shared library
 * may contain the wrapper. In the static library, the wrapper would keep the linker from taking the
 * real PMPI_Finalize out of a static MPI.
 *
 * The wrapper is compiled only if PIC is defined, which libtool does for the shared library's
 * objects. The makefile lists this file apart from the sources of the internal convenience library,
 * because libtool would copy that library's PIC objects into the static library too. */
#include "base/fail.h"
#include "runtime/mode.h"
#include "runtime/mpi_finalize.h"

#include <dlfcn.h>

#if defined(ARX_MAY_BE_MPICH) && defined(PIC)
int PMPI_Finalize(void)
{
    int (*finalize)(void) = dlsym(RTLD_NEXT, "PMPI_Finalize");

    arx_current_call_name = "MPI_Finalize";
    if (finalize == NULL)
        arx_fail("cannot find MPI's own definition; to link MPI statically, build this library "
                 "without --with-pic");
    arx_mode_end_threads_together();
    return finalize();
}
#endif
