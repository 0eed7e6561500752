/* The wrapper of PMPI_Finalize, which only the shared library may have. In the archive, it would
 * keep the linker from taking the real function out of a static MPI.
 *
 * libtool defines PIC for the shared library's objects. It would put those same objects into the
 * archive if this file were part of the internal library, so it is listed apart from the others. */
#include "runtime/mpi_finalize.h"

#include <dlfcn.h>

#if defined(ARX_MAY_BE_MPICH) && defined(PIC)
int PMPI_Finalize(void)
{
    return arx_stop_threads_and_call(dlsym(RTLD_NEXT, "PMPI_Finalize"));
}
#endif
