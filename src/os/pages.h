/* This module commits mapped pages, which means that it puts physical memory behind them, and
 * releases them again. If memory is short, a commit returns an error, whereas touching the pages
 * would raise SIGBUS or trigger the OOM killer. Every range must consist of whole pages. */
#pragma once

#include "base/reason.h"

size_t arx_page_size(void);

/* Returns the size of a huge page. A huge page replaces one page of the page table, and so covers
 * one small page for each pointer-sized entry in that page. */
static inline size_t arx_huge_page_size(void)
{
    return arx_page_size() * (arx_page_size() / sizeof(void *));
}

static inline size_t arx_round_up_to_pages(size_t bytes)
{
    return arx_round_up(bytes, arx_page_size());
}

/* Commits pages with memory from the caller's NUMA node. The pages must hold no data yet. `sharers`
 * is the number of processes on this node that may be committing pages at the same time. On
 * failure, the function returns false and fills in `why`. */
bool arx_pages_commit(char *pages, size_t bytes, int sharers, struct arx_reason *why);

/* Works like arx_pages_commit, but uses huge pages if the system has any. Use this function only
 * for a range that will later be released as a whole. */
bool arx_pages_commit_huge(char *pages, size_t bytes, int sharers, struct arx_reason *why);

/* Returns whether every page of the range has physical memory behind it. */
bool arx_pages_are_backed(char *pages, size_t bytes);

/* Tells the kernel not to use huge pages in the range. Use this function for a range that is only
 * partly committed, where a huge page would also commit the unused pages around a used one. */
void arx_pages_keep_small(char *pages, size_t bytes);

/* Frees the physical memory behind the pages, for every process that maps them. The address range
 * stays mapped. */
void arx_pages_release(char *pages, size_t bytes);

/* Removes shared pages from the caller's page table. The pages keep their contents, and a later
 * access maps them again. */
void arx_pages_unmap_shared(char *pages, size_t bytes);
