#include "os/pages.h"

#include "base/clock.h"
#include "base/fail.h"
#include "os/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Linux 5.14 added MADV_POPULATE_WRITE, and Linux 6.1 added MADV_COLLAPSE. They are defined here if
 * necessary, because the system's headers may be older than the running kernel. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

#define MIN_COMMIT_STEP_BYTES (64 * ARX_KIB)
#define MAX_COMMIT_STEP_BYTES (64 * ARX_MIB)
#define ALLOWANCE_LIFETIME_SECONDS 0.05

/* Pages are committed in steps, and the memory limits are read again between steps, because other
 * processes take memory at the same time. The *allowance* is the number of bytes that this process
 * may commit before it must read the limits again. An allowance is small enough that all ranks of
 * the node can use up theirs at once. Consecutive small requests draw on the same allowance until
 * it expires, because reading the limits takes far longer than committing a few pages. */
static struct {
    size_t bytes;
    double expiry; /* the clock reading after which the limits must be read again */
} allowance;

size_t arx_page_size(void)
{
    static size_t size;

    if (ARX_UNLIKELY(size == 0))
        size = (size_t)sysconf(_SC_PAGESIZE);
    return size;
}

static bool renew_allowance(size_t still_needed, int sharers, struct arx_reason *why)
{
    const struct arx_limits limits = arx_limits_read();
    const size_t reserve_for_sharers = (size_t)sharers * MIN_COMMIT_STEP_BYTES;
    size_t step = arx_max(MAX_COMMIT_STEP_BYTES, arx_huge_page_size());

    for (int i = 0; i < limits.count; i++) {
        if (!arx_limit_allows(&limits, i, still_needed + reserve_for_sharers, why))
            return false;
        step = arx_min(step, arx_limit_fair_share(&limits, i, sharers));
    }
    allowance.bytes = arx_round_up_to_pages(arx_max(step, MIN_COMMIT_STEP_BYTES));
    allowance.expiry = arx_clock_now() + ALLOWANCE_LIFETIME_SECONDS;
    return true;
}

/* Commits pages by reading /dev/zero into them, for kernels without MADV_POPULATE_WRITE. If memory
 * runs out, the read fails with EFAULT, whereas a plain store would raise SIGBUS. */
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

bool arx_pages_are_backed(char *pages, size_t bytes)
{
    unsigned char residency[4096];

    for (size_t step; bytes > 0; pages += step, bytes -= step) {
        step = arx_min(bytes, sizeof residency * arx_page_size());
        if (mincore(pages, step, residency) != 0)
            return false;
        for (size_t page = 0; page < step / arx_page_size(); page++)
            if ((residency[page] & 1) == 0)
                return false;
    }
    return true;
}

/* Returns whether MADV_POPULATE_WRITE works. The first call checks that the advice really commits a
 * page, because some vendors' older kernels use the same number for different advice, and so report
 * success without committing anything. */
static bool can_populate(void)
{
    static enum { UNTRIED, YES, NO } answer;

    if (answer == UNTRIED) {
        char *page =
            mmap(NULL, arx_page_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        answer = madvise(page, arx_page_size(), MADV_POPULATE_WRITE) == 0 &&
                         arx_pages_are_backed(page, arx_page_size())
                     ? YES
                     : NO;
        munmap(page, arx_page_size());
    }
    return answer == YES;
}

static bool populate(char *pages, size_t bytes)
{
    if (!can_populate())
        return fill_with_zeros(pages, bytes);
    return madvise(pages, bytes, MADV_POPULATE_WRITE) == 0 ||
           (errno == EINVAL && fill_with_zeros(pages, bytes));
}

/* Puts huge pages behind the aligned parts of a range, and returns false at the first failure. For
 * each huge page, the function commits one small page and then calls MADV_COLLAPSE. Most systems
 * give shared memory a huge page in this way, but not on a page fault. The method is five times as
 * fast as faulting in all the small pages. */
static bool collapse_into_huge_pages(const char *pages, size_t bytes)
{
    const size_t huge_page_size = arx_huge_page_size();

    for (char *at = (char *)arx_round_up((uintptr_t)pages, huge_page_size);
         at + huge_page_size <= pages + bytes; at += huge_page_size)
        if (madvise(at, arx_page_size(), MADV_POPULATE_WRITE) != 0 ||
            madvise(at, huge_page_size, MADV_COLLAPSE) != 0)
            return false;
    return true;
}

/* Returns how many of the remaining `bytes` to commit in the next step. If the allowance does not
 * cover them all, the step ends at the last huge page boundary within the allowance, if there is
 * one. */
static size_t next_commit_bytes(const char *pages, size_t bytes)
{
    const size_t bytes_past_boundary =
        ((uintptr_t)pages + allowance.bytes) & (arx_huge_page_size() - 1);

    if (bytes <= allowance.bytes)
        return bytes;
    return bytes_past_boundary < allowance.bytes ? allowance.bytes - bytes_past_boundary
                                                 : allowance.bytes;
}

static bool commit_in_steps(char *pages, size_t bytes, bool tries_huge, int sharers,
                            struct arx_reason *why)
{
    while (bytes > 0) {
        if ((allowance.bytes < bytes || arx_clock_now() > allowance.expiry) &&
            !renew_allowance(bytes, sharers, why))
            return false;
        const size_t step = next_commit_bytes(pages, bytes);

        /* Stop asking for huge pages after the first failure. The system then has none left, and
         * each further attempt would stall. */
        tries_huge = tries_huge && collapse_into_huge_pages(pages, step);
        if (!populate(pages, step))
            return arx_reason_set_shortage(
                why,
                "out of memory: the system cannot back %zu more bytes on "
                "rank %d (%s); use smaller arrays, or see whether /dev/shm "
                "is full or vm.overcommit_memory is 2",
                bytes, arx_job_hooks.rank(), strerror(errno));
        allowance.bytes -= step;
        pages += step;
        bytes -= step;
    }
    return true;
}

bool arx_pages_commit(char *pages, size_t bytes, int sharers, struct arx_reason *why)
{
    return commit_in_steps(pages, bytes, false, sharers, why);
}

bool arx_pages_commit_huge(char *pages, size_t bytes, int sharers, struct arx_reason *why)
{
    if (bytes >= arx_huge_page_size())
        madvise(pages, bytes, MADV_HUGEPAGE);
    return commit_in_steps(pages, bytes, can_populate(), sharers, why);
}

void arx_pages_keep_small(char *pages, size_t bytes)
{
    madvise(pages, bytes, MADV_NOHUGEPAGE);
}

void arx_pages_release(char *pages, size_t bytes)
{
    /* MADV_REMOVE frees shared memory. It fails on private memory, which MADV_DONTNEED frees. */
    if (madvise(pages, bytes, MADV_REMOVE) != 0)
        madvise(pages, bytes, MADV_DONTNEED);
}

void arx_pages_unmap_shared(char *pages, size_t bytes)
{
    madvise(pages, bytes, MADV_DONTNEED);
}
