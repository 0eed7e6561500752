/* This header provides free lists and queues. Both are singly linked lists, and work with any
 * struct that has a `next` field. */
#pragma once

#include "base/alloc.h"

#include <stdlib.h>

/* A free list keeps unused records for reuse, so that frequent operations need not call malloc.
 * ARX_FREE_LIST_TAKE removes a record from the list and returns it with its old contents. If the
 * list is empty, the macro returns a newly allocated record that is filled with zeros. */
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

/* ARX_FIFO declares a first-in, first-out queue. To remove the first record, set `head` to
 * `head->next`. The value of `tail` is meaningless while `head` is NULL. */
#define ARX_FIFO(type)     \
    struct {               \
        type *head, *tail; \
    }

#define ARX_FIFO_APPEND(fifo, record)                                                              \
    ((record)->next = NULL, *((fifo).head != NULL ? &(fifo).tail->next : &(fifo).head) = (record), \
     (fifo).tail = (record))
