/* Recycling records of one type through a list that their `next` links. */
#ifndef ARX_SPARES_H
#define ARX_SPARES_H

#include "base/fail.h"

#include <stdlib.h>

#define ARX_TAKE_SPARE(list)                                                   \
    __extension__({                                                            \
        __typeof__(list) taken = (list) ? (list) : arx_new(1, sizeof *(list)); \
        (list) = taken->next;                                                  \
        taken;                                                                 \
    })

#define ARX_KEEP_SPARE(list, record) ((record)->next = (list), (list) = (record))

#define ARX_FREE_SPARES(list) \
    while (list)              \
    free(ARX_TAKE_SPARE(list))

#endif
