/* Backing mapped pages with memory, and giving it back. Ranges are in whole pages. */
#ifndef ARX_PAGES_H
#define ARX_PAGES_H

#include "memory/reason.h"

size_t arx_page_size(void);

static inline size_t arx_whole_pages(size_t bytes)
{
    return arx_round_up(bytes, arx_page_size());
}

/* Backs pages that hold no data yet, from the caller's NUMA node. Returns false where touching them
 * would have raised SIGBUS or called the OOM killer. */
bool arx_pages_commit(char *pages, size_t bytes, struct arx_reason *why);

/* Frees the memory behind pages, for every process that maps them. They stay mapped. */
void arx_pages_release(char *pages, size_t bytes);

#endif
