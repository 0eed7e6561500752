/* The wrapper of PMPI_Finalize, which only the shared library may have. In the archive, it would
 * keep the linker from taking the real function out of a static MPI.
 *
 * libtool defines PIC for the shared library's objects. It would put those same objects into the
 * archive if this file were part of the internal library, so it is listed apart from the others. */
#include "base/fail.h"
#include "runtime/mode.h"
#include "runtime/mpi_finalize.h"

#include <dlfcn.h>

#if defined(ARX_MAY_BE_MPICH) && defined(PIC)
int PMPI_Finalize(void)
{
    int (*finalize)(void) = dlsym(RTLD_NEXT, "PMPI_Finalize");

    arx_call = "MPI_Finalize";
    if (finalize == NULL)
        arx_fail("cannot find MPI's own definition; to link MPI statically, build this library "
                 "without --with-pic");
    arx_mode_end_threads_together();
    return finalize();
}
#endif
