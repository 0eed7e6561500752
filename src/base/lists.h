/* Lists of records that their `next` links: spares for recycling, and FIFOs. */
#pragma once

#include "base/alloc.h"

#include <stdlib.h>

#define ARX_FREE_LIST_TAKE(list)                                               \
    __extension__({                                                            \
        __typeof__(list) taken = (list) ? (list) : arx_new(1, sizeof *(list)); \
        (list) = taken->next;                                                  \
        taken;                                                                 \
    })

#define ARX_FREE_LIST_PUT(list, record) ((record)->next = (list), (list) = (record))

#define ARX_FREE_LIST_DESTROY(list) \
    while (list)                    \
    free(ARX_FREE_LIST_TAKE(list))

/* `tail` means nothing while `head` is NULL. */
#define ARX_FIFO(type)     \
    struct {               \
        type *head, *tail; \
    }

#define ARX_FIFO_APPEND(fifo, record)                                                              \
    ((record)->next = NULL, *((fifo).head != NULL ? &(fifo).tail->next : &(fifo).head) = (record), \
     (fifo).tail = (record))
