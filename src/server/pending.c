#include "server/pending.h"

#include <stdlib.h>

void arx_pending_add(struct arx_pending *set, MPI_Request request, void *owner)
{
    if (set->count == set->capacity) {
        set->capacity = 2 * set->capacity + ARX_PENDING_BATCH_SIZE;
        set->requests = arx_resize(set->requests, set->capacity, sizeof(MPI_Request));
        set->owners = arx_resize((void *)set->owners, set->capacity, sizeof *set->owners);
    }
    set->requests[set->count] = request;
    set->owners[set->count++] = owner;
}

static size_t poll_batch(struct arx_pending *set, size_t first, size_t end, void **finished,
                         MPI_Status *statuses)
{
    int indices[ARX_PENDING_BATCH_SIZE];
    int count;

    ARX_MPI(MPI_Testsome, (int)(end - first), &set->requests[first], &count, indices, statuses);
    if (count <= 0)
        return 0;
    for (int i = 0; i < count; i++)
        finished[i] = set->owners[first + (size_t)indices[i]];
    /* Remove each finished request by moving the set's last request into its position. */
    for (size_t i = end; i-- > first;)
        if (set->requests[i] == MPI_REQUEST_NULL) {
            set->requests[i] = set->requests[--set->count];
            set->owners[i] = set->owners[set->count];
        }
    return (size_t)count;
}

size_t arx_pending_poll(struct arx_pending *set, void *finished[ARX_PENDING_MAX_FINISHED],
                        MPI_Status statuses[ARX_PENDING_MAX_FINISHED])
{
    const size_t older = set->count - arx_min(set->count, ARX_PENDING_BATCH_SIZE);
    size_t found = set->count > 0 ? poll_batch(set, older, set->count, finished, statuses) : 0;

    if (older > 0) {
        const size_t first = set->turn < older ? set->turn : 0;

        set->turn = arx_min(first + ARX_PENDING_BATCH_SIZE, older);
        found += poll_batch(set, first, set->turn, finished + found, statuses + found);
    }
    return found;
}

void arx_pending_free(struct arx_pending *set)
{
    free(set->requests);
    free((void *)set->owners);
}
