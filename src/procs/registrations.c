#include "procs/registrations.h"

#include "base/locks.h"
#include "os/pages.h"
#include "os/rdma.h"

#include <sys/mman.h>

/* The tag for MPI_Comm_create_group. It must differ from the tags that procs/group.c passes to the
 * same function, so that MPI cannot confuse the calls. */
#define CREATE_GROUP_TAG 100

/* Returns a new communicator that contains only the caller, or MPI_COMM_NULL if MPI has run out of
 * communicators. */
static MPI_Comm new_single_rank_comm(MPI_Comm comm)
{
    MPI_Group everybody;
    MPI_Group caller;
    MPI_Comm single_rank_comm;
    int rank;

    ARX_MPI(MPI_Comm_rank, comm, &rank);
    ARX_MPI(MPI_Comm_group, comm, &everybody);
    ARX_MPI(MPI_Group_incl, everybody, 1, &rank, &caller);
    if (MPI_Comm_create_group(comm, caller, CREATE_GROUP_TAG, &single_rank_comm) == MPI_SUCCESS)
        ARX_MPI(MPI_Comm_set_errhandler, single_rank_comm, MPI_ERRORS_RETURN);
    else
        single_rank_comm = MPI_COMM_NULL;
    ARX_MPI(MPI_Group_free, &caller);
    ARX_MPI(MPI_Group_free, &everybody);
    return single_rank_comm;
}

/* UCX and libfabric both drop stale entries from their registration caches when they next register
 * new memory. This function triggers that by making a window over a fresh page, and freeing the
 * window at once. */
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
    MPI_Comm single_rank_comm = new_single_rank_comm(comm);

    if (single_rank_comm != MPI_COMM_NULL) {
        /* Ignore a failure of MPI_Win_create, because a job with servers can run on an MPI that
         * cannot make windows at all. */
        if (MPI_Win_create(page, (MPI_Aint)bytes, 1, MPI_INFO_NULL, single_rank_comm, &window) ==
            MPI_SUCCESS)
            ARX_MPI(MPI_Win_free, &window);
        ARX_MPI(MPI_Comm_free, &single_rank_comm);
    }
    pthread_mutex_unlock(&lock);
    munmap(page, bytes);
}
