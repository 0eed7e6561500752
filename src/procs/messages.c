#include "procs/messages.h"

#include "base/locks.h"
#include "procs/polling.h"
#include "procs/world.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* A message that a rank has sent to itself. Such messages wait in a list and do not go through MPI,
 * because MPI_Send might block until the rank posts a receive, which the rank cannot do while it is
 * blocked. */
struct self_message {
    struct self_message *next;
    int tag;
    int bytes;
    char data[];
};

static pthread_mutex_t self_messages_lock = PTHREAD_MUTEX_INITIALIZER;
static struct self_message *self_messages;

/* Checks the tag and the buffer, and returns the caller's rank. */
static int check_arguments(MPI_Comm comm, int tag, const void *data, size_t bytes)
{
    /* While the library is not running, the largest valid tag is not known here, so that check is
     * left to MPI. */
    const int largest_tag = arx_world.running ? arx_world.largest_tag : INT_MAX;
    int rank;

    if (tag < 0 || tag > largest_tag)
        arx_fail("tag is %d, but must be 0 to %d", tag, largest_tag);
    if (bytes > 0)
        arx_require_pointer(data, "buf");
    ARX_MPI(MPI_Comm_rank, comm, &rank);
    return rank;
}

void arx_message_send(MPI_Comm comm, int tag, const void *data, int bytes, int to)
{
    const size_t length = arx_require_size(bytes, "len");

    if (to != check_arguments(comm, tag, data, length)) {
        ARX_MPI_WITH(to, MPI_Send, data, bytes, MPI_BYTE, to, tag, comm);
        return;
    }
    struct self_message *queued = arx_new(1, sizeof *queued + length);
    struct self_message **link = &self_messages;

    queued->tag = tag;
    queued->bytes = bytes;
    if (length > 0)
        memcpy(queued->data, data, length);
    arx_thread_lock(&self_messages_lock);
    while (*link != NULL)
        link = &(*link)->next;
    *link = queued;
    arx_thread_unlock(&self_messages_lock);
}

static struct self_message *take_self_message(int tag)
{
    struct self_message **link = &self_messages;

    arx_thread_lock(&self_messages_lock);
    while (*link != NULL && (*link)->tag != tag)
        link = &(*link)->next;
    struct self_message *queued = *link;
    if (queued != NULL)
        *link = queued->next;
    arx_thread_unlock(&self_messages_lock);
    return queued;
}

/* A message that has been matched but not yet received. If the caller sent the message to itself,
 * `queued` points to it. Otherwise `queued` is NULL, and `message` is the handle from
 * MPI_Improbe. */
struct arrival {
    struct self_message *queued;
    MPI_Message message;
    int sender;
    int bytes;
};

static bool try_match_message(MPI_Comm comm, int tag, int from, int me, struct arrival *arrival)
{
    MPI_Status status;
    int found;

    arrival->queued = from == me || from == MPI_ANY_SOURCE ? take_self_message(tag) : NULL;
    if (arrival->queued != NULL) {
        arrival->sender = me;
        arrival->bytes = arrival->queued->bytes;
        return true;
    }
    ARX_MPI(MPI_Improbe, from, tag, comm, &found, &arrival->message, &status);
    if (found) {
        arrival->sender = status.MPI_SOURCE;
        ARX_MPI(MPI_Get_count, &status, MPI_BYTE, &arrival->bytes);
    }
    return found;
}

int arx_message_receive(MPI_Comm comm, int tag, void *data, int capacity, int *bytes, int from)
{
    const int me = check_arguments(comm, tag, data, arx_require_size(capacity, "capacity"));
    struct arrival arrival = {.queued = NULL};

    ARX_WAIT_UNTIL(try_match_message(comm, tag, from, me, &arrival), "a message",
                   from == MPI_ANY_SOURCE ? ARX_NO_PEER : from);
    if (arrival.bytes > capacity)
        arx_fail("capacity is %d, but the message from rank %d has %d bytes", capacity,
                 arrival.sender, arrival.bytes);
    if (arrival.queued == NULL)
        ARX_MPI_WITH(arrival.sender, MPI_Mrecv, data, arrival.bytes, MPI_BYTE, &arrival.message,
                     MPI_STATUS_IGNORE);
    else if (arrival.bytes > 0)
        memcpy(data, arrival.queued->data, (size_t)arrival.bytes);
    free(arrival.queued);
    if (bytes != NULL)
        *bytes = arrival.bytes;
    return arrival.sender;
}

void arx_messages_discard(void)
{
    while (self_messages != NULL)
        free(take_self_message(self_messages->tag));
}
