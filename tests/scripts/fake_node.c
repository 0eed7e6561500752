/* A preloaded library that makes this machine look like another. Each pretence has a switch:
 *   FAKE_CARD          the node has an RDMA device (a Slingshot card, which is found by one file)
 *   FAKE_IDLE=0 or 1   /proc/stat shows that all processors are busy, or that all are idle
 *   FAKE_OPEN_MPI_6    MPI has that name, and its MPI_Win_allocate crashes
 * Compiled with -DUCX_THREAD_MODE=N, it also stands in for a UCX of that thread mode. */
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int access(const char *name, int type)
{
    if (getenv("FAKE_CARD") != NULL && strcmp(name, "/sys/class/cxi/cxi0") == 0)
        return 0;
    return faccessat(AT_FDCWD, name, type, 0);
}

FILE *fopen(const char *filename, const char *modes)
{
    static long idle_ticks;
    FILE *(*real)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    const char *is_idle = getenv("FAKE_IDLE");

    if (is_idle == NULL || strcmp(filename, "/proc/stat") != 0)
        return real(filename, modes);
    FILE *file = tmpfile();

    idle_ticks += *is_idle == '1' ? 100000 : 0;
    fprintf(file, "cpu  1 2 3 4 5\n");
    for (int processor = 0; processor < 1024; processor++)
        fprintf(file, "cpu%d 1 2 3 %ld 5\n", processor, idle_ticks);
    rewind(file);
    return file;
}

int MPI_Get_library_version(char *version, int *resultlen)
{
    if (getenv("FAKE_OPEN_MPI_6") == NULL)
        return PMPI_Get_library_version(version, resultlen);
    *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "Open MPI v6.1.0a1");
    return MPI_SUCCESS;
}

int MPI_Win_allocate(MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr,
                     MPI_Win *win)
{
    if (getenv("FAKE_OPEN_MPI_6") != NULL)
        abort();
    return PMPI_Win_allocate(size, disp_unit, info, comm, baseptr, win);
}

#ifdef UCX_THREAD_MODE
struct ucx_attributes {
    uint64_t field_mask;
    int max_thread_level;
};

int ucp_lib_query(struct ucx_attributes *attributes)
{
    attributes->max_thread_level = UCX_THREAD_MODE;
    return 0;
}
#endif
