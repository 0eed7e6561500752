/* Puts memory behind mapped pages, which is called committing them, and releases it again. A commit
 * fails cleanly where touching the pages would have raised SIGBUS or woken the OOM killer. All
 * ranges are in whole pages. */
#pragma once

#include "base/reason.h"

size_t arx_page_size(void);

/* A huge page is as large as the range that one page of the page table maps. */
static inline size_t arx_huge_page_size(void)
{
    return arx_page_size() * (arx_page_size() / sizeof(void *));
}

static inline size_t arx_whole_pages(size_t bytes)
{
    return arx_round_up(bytes, arx_page_size());
}

/* Commits pages that hold no data yet, from the caller's NUMA node. Up to `sharers` processes may
 * be doing the same on this node. */
bool arx_pages_commit(char *pages, size_t bytes, int sharers, struct arx_reason *why);

/* Like arx_pages_commit, but with huge pages where the system has them. Use this only for pages
 * that will be released all together. */
bool arx_pages_commit_huge(char *pages, size_t bytes, int sharers, struct arx_reason *why);

/* Whether every page of the range has memory behind it. */
bool arx_pages_are_backed(char *pages, size_t bytes);

/* Tells the kernel not to use huge pages, which would fill the holes of a sparse range. */
void arx_pages_keep_small(char *pages, size_t bytes);

/* Frees the memory behind pages, for every process that maps them. The range stays mapped. */
void arx_pages_release(char *pages, size_t bytes);

/* Drops shared pages from the caller's page table. Their contents stay, and can still be accessed.
 */
void arx_pages_unmap_shared(char *pages, size_t bytes);
