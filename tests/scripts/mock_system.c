#include "mock_system.h"

#include "job.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { POPULATE_WRITE = 23, COLLAPSE = 25 };

int madvise(void *start, size_t length, int advice);
int msync(void *start, size_t length, int flags);

bool mock_old_kernel;
atomic_long mock_msync_calls;

static int *pids;
static long uncharged;

int madvise(void *start, size_t length, int advice)
{
    if (mock_old_kernel && (advice == POPULATE_WRITE || advice == COLLAPSE)) {
        errno = EINVAL;
        return -1;
    }
    return (int)syscall(SYS_madvise, start, length, advice);
}

int msync(void *start, size_t length, int flags)
{
    mock_msync_calls++;
    return (int)syscall(SYS_msync, start, length, flags);
}

static FILE *real_fopen(const char *path, const char *mode)
{
    FILE *(*real)(const char *, const char *);

    *(void **)&real = dlsym(RTLD_NEXT, "fopen");
    return real(path, mode);
}

static long resident_on_all_ranks(void)
{
    long pages = 0;

    for (int rank = 0; rank < nproc; rank++) {
        char text[128];

        snprintf(text, sizeof text, "/proc/%d/statm", pids[rank]);
        FILE *file = real_fopen(text, "r");
        EXPECT(file != NULL && fgets(text, sizeof text, file) != NULL);
        fclose(file);
        pages += strtol(text + strcspn(text, " "), NULL, 10);
    }
    return pages * sysconf(_SC_PAGESIZE);
}

FILE *fopen(const char *path, const char *mode)
{
    static char usage[32];

    if (pids == NULL || !(strstr(path, "/memory.current") || strstr(path, "/memory.usage_in")))
        return real_fopen(path, mode);
    const long bytes = resident_on_all_ranks() - uncharged;

    snprintf(usage, sizeof usage, "%ld\n", bytes > 0 ? bytes : 0);
    return fmemopen(usage, strlen(usage), "r");
}

void mock_start_charging(void)
{
    const int mine = getpid();

    pids = new_array(nproc, sizeof *pids);
    MPI_Allgather(&mine, 1, MPI_INT, pids, 1, MPI_INT, job_world);
    uncharged = resident_on_all_ranks();
    MPI_Barrier(job_world);
}
