/* Singly linked lists of records that have a `next` field. */
#pragma once

#include "base/alloc.h"

#include <stdlib.h>

/* A free list keeps records for reuse, which spares a hot path the calls to malloc. Taking from an
 * empty list gives a new, zeroed record; a reused one has whatever it held before. */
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

/* A first-in, first-out queue. To remove the first record, set `head` to its `next`; `tail` means
 * nothing while `head` is NULL. */
#define ARX_FIFO(type)     \
    struct {               \
        type *head, *tail; \
    }

#define ARX_FIFO_APPEND(fifo, record)                                                              \
    ((record)->next = NULL, *((fifo).head != NULL ? &(fifo).tail->next : &(fifo).head) = (record), \
     (fifo).tail = (record))
