#include "os/pages.h"

#include "base/clock.h"
#include "base/fail.h"
#include "os/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* These came with Linux 5.14 and 6.1, and the headers may be older than the running kernel. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

#define SMALLEST_STEP (64 * ARX_KIB)
#define LARGEST_STEP (64 * ARX_MIB)
#define ALLOWANCE_SECONDS 0.05

/* Other processes take memory while we do, so we commit in steps and read the limits in between.
 * The allowance is what we may commit before we read them again. It is small enough for every rank
 * of the node to use its own at once. Small requests share one allowance, because reading the
 * limits takes far longer than committing a few pages. */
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

static bool renew_allowance(size_t still_needed, int sharers, struct arx_reason *why)
{
    const struct arx_limits limits = arx_limits_read();
    const size_t others_steps = (size_t)sharers * SMALLEST_STEP;
    size_t step = arx_max(LARGEST_STEP, arx_huge_page_size());

    for (int i = 0; i < limits.count; i++) {
        if (!arx_limit_allows(&limits, i, still_needed + others_steps, why))
            return false;
        step = arx_min(step, arx_limit_fair_share(&limits, i, sharers));
    }
    allowance.bytes = arx_whole_pages(arx_max(step, SMALLEST_STEP));
    allowance.expiry = arx_clock_now() + ALLOWANCE_SECONDS;
    return true;
}

/* Commits pages on kernels without MADV_POPULATE_WRITE. A page fault that fails inside a system
 * call returns EFAULT, whereas a plain store would raise SIGBUS. */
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
    unsigned char states[4096];

    for (size_t step; bytes > 0; pages += step, bytes -= step) {
        step = arx_min(bytes, sizeof states * arx_page_size());
        if (mincore(pages, step, states) != 0)
            return false;
        for (size_t page = 0; page < step / arx_page_size(); page++)
            if ((states[page] & 1) == 0)
                return false;
    }
    return true;
}

/* Some vendors' older kernels use the number of MADV_POPULATE_WRITE for other advice, and so report
 * success. We therefore check once that it really commits a page. */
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

/* Most systems give shared memory no huge page on a page fault. They do give one when told to
 * collapse a range that already has a small page in it. That is five times as quick as faulting in
 * all the small pages. */
static bool collapse(const char *pages, size_t bytes)
{
    const size_t huge = arx_huge_page_size();

    for (char *at = (char *)arx_round_up((uintptr_t)pages, huge); at + huge <= pages + bytes;
         at += huge)
        if (madvise(at, arx_page_size(), MADV_POPULATE_WRITE) != 0 ||
            madvise(at, huge, MADV_COLLAPSE) != 0)
            return false;
    return true;
}

/* How much to commit next. A step ends on a huge page boundary if the allowance reaches one. */
static size_t next_step(const char *pages, size_t bytes)
{
    const size_t overhang = ((uintptr_t)pages + allowance.bytes) & (arx_huge_page_size() - 1);

    if (bytes <= allowance.bytes)
        return bytes;
    return overhang < allowance.bytes ? allowance.bytes - overhang : allowance.bytes;
}

static bool commit(char *pages, size_t bytes, bool tries_huge, int sharers, struct arx_reason *why)
{
    while (bytes > 0) {
        if ((allowance.bytes < bytes || arx_clock_now() > allowance.expiry) &&
            !renew_allowance(bytes, sharers, why))
            return false;
        const size_t step = next_step(pages, bytes);

        /* After one failure the system has no huge pages left, and each further try would stall. */
        tries_huge = tries_huge && collapse(pages, step);
        if (!populate(pages, step))
            return arx_explain_shortage(why,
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
    return commit(pages, bytes, false, sharers, why);
}

bool arx_pages_commit_huge(char *pages, size_t bytes, int sharers, struct arx_reason *why)
{
    if (bytes >= arx_huge_page_size())
        madvise(pages, bytes, MADV_HUGEPAGE);
    return commit(pages, bytes, can_populate(), sharers, why);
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
