#include "procs/registrations.h"

#include "base/locks.h"
#include "os/pages.h"
#include "os/rdma.h"

#include <sys/mman.h>

/* This tag differs from those that procs/group.c passes to MPI_Comm_create_group. */
#define TAG 100

/* Returns a communicator of the caller alone, or MPI_COMM_NULL if MPI has run out of them. */
static MPI_Comm caller_alone(MPI_Comm comm)
{
    MPI_Group everybody;
    MPI_Group caller;
    MPI_Comm alone;
    int rank;

    ARX_MPI(MPI_Comm_rank, comm, &rank);
    ARX_MPI(MPI_Comm_group, comm, &everybody);
    ARX_MPI(MPI_Group_incl, everybody, 1, &rank, &caller);
    if (MPI_Comm_create_group(comm, caller, TAG, &alone) == MPI_SUCCESS)
        ARX_MPI(MPI_Comm_set_errhandler, alone, MPI_ERRORS_RETURN);
    else
        alone = MPI_COMM_NULL;
    ARX_MPI(MPI_Group_free, &caller);
    ARX_MPI(MPI_Group_free, &everybody);
    return alone;
}

/* UCX and libfabric both clean their caches when they next register something new. So we make a
 * window over a fresh page, and free it at once. */
void arx_registrations_drop_stale(MPI_Comm comm)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    MPI_Win window;

    if (arx_pinned_bytes() == 0)
        return;
    const size_t bytes = arx_page_size();
    void *page = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (page == MAP_FAILED)
        return;
    pthread_mutex_lock(&lock);
    MPI_Comm alone = caller_alone(comm);

    if (alone != MPI_COMM_NULL) {
        /* This may fail, because a job with servers can run on an MPI that makes no windows. */
        if (MPI_Win_create(page, (MPI_Aint)bytes, 1, MPI_INFO_NULL, alone, &window) == MPI_SUCCESS)
            ARX_MPI(MPI_Win_free, &window);
        ARX_MPI(MPI_Comm_free, &alone);
    }
    pthread_mutex_unlock(&lock);
    munmap(page, bytes);
}
