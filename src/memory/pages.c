#include "memory/pages.h"

#include "base/clock.h"
#include "memory/limits.h"
#include "procs/world.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Linux 5.14's; the headers may be older than the kernel. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

#define SMALLEST_STEP (64 * ARX_KIB)
#define LARGEST_STEP (64 * ARX_MIB)
#define ALLOWANCE_SECONDS 0.05

/* Others take memory while we do, so we commit in steps and read the limits in between. A step is
 * small enough for every rank of the node to take one at once. Small requests share a step, because
 * reading the limits takes far longer than they do. */
static struct {
    size_t bytes;
    double expiry;
} allowance;

size_t arx_page_size(void)
{
    static size_t size;

    if (ARX_UNLIKELY(size == 0))
        size = (size_t)sysconf(_SC_PAGESIZE);
    return size;
}

static bool renew_allowance(size_t still_needed, struct arx_reason *why)
{
    const struct arx_limits limits = arx_limits_read();
    const size_t others_steps = (size_t)arx_world.node_size * SMALLEST_STEP;
    size_t step = LARGEST_STEP;

    for (int i = 0; i < limits.count; i++) {
        if (!arx_limit_allows(&limits, i, still_needed + others_steps, why))
            return false;
        step = arx_min(step, arx_limit_fair_share(&limits, i));
    }
    allowance.bytes = arx_whole_pages(arx_max(step, SMALLEST_STEP));
    allowance.expiry = arx_clock_now() + ALLOWANCE_SECONDS;
    return true;
}

/* For older kernels. A fault inside a system call gives EFAULT, where a store would get SIGBUS. */
static bool fill_with_zeros(char *pages, size_t bytes)
{
    const int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    long done = 0;

    if (zeros < 0)
        return false;
    for (; bytes > 0 && (done = TEMP_FAILURE_RETRY(read(zeros, pages, bytes))) > 0; pages += done)
        bytes -= (size_t)done;
    close(zeros);
    return bytes == 0;
}

static bool populate(char *pages, size_t bytes)
{
    return madvise(pages, bytes, MADV_POPULATE_WRITE) == 0 ||
           (errno == EINVAL && fill_with_zeros(pages, bytes));
}

bool arx_pages_commit(char *pages, size_t bytes, struct arx_reason *why)
{
    while (bytes > 0) {
        if ((allowance.bytes == 0 || arx_clock_now() > allowance.expiry) &&
            !renew_allowance(bytes, why))
            return false;
        const size_t step = arx_min(bytes, allowance.bytes);

        if (!populate(pages, step))
            return arx_explain_shortage(why,
                                        "out of memory: the system cannot back %zu more bytes on "
                                        "rank %d (%s); use smaller arrays, or see whether /dev/shm "
                                        "is full or vm.overcommit_memory is 2",
                                        bytes, arx_world.rank, strerror(errno));
        allowance.bytes -= step;
        pages += step;
        bytes -= step;
    }
    return true;
}

void arx_pages_release(char *pages, size_t bytes)
{
    /* The first is for shared memory, and private memory refuses it. */
    if (madvise(pages, bytes, MADV_REMOVE) != 0)
        madvise(pages, bytes, MADV_DONTNEED);
}
