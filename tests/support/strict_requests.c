/* The strict MPI's requests. A get by request, and a large send, do nothing until the process has
 * made a few more tests, or waits. A message that has arrived is often kept from its receiver for a
 * while, so later ones complete first, and the buffer is filled only then. */
#include "strict.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define LARGE_MESSAGE 16384
#define LONGEST_DELAY_US 600

struct request {
    struct request *next;
    MPI_Request handle; /* the caller's */
    MPI_Request real;

    /* Until it starts. */
    strict_starter *start;
    void *operation;
    unsigned tests_to_go;
    MPI_Win window;
    int target;

    /* Of a receive. */
    void *buffer, *scratch;
    double due;
};

struct send {
    const void *buffer;
    int count, destination, tag;
    MPI_Comm comm;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct request *requests;

static MPI_Request enlist(struct request request)
{
    struct request *record = strict_require(malloc(sizeof *record));

    /* An inactive persistent request is a handle that no other has. */
    PMPI_Recv_init(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, &request.handle);
    pthread_mutex_lock(&lock);
    request.next = requests;
    *record = request;
    requests = record;
    strict_count(STRICT_REQUEST, 1);
    pthread_mutex_unlock(&lock);
    return request.handle;
}

MPI_Request strict_hold_request(strict_starter *start, void *operation, MPI_Win window, int target)
{
    return enlist((struct request){.real = MPI_REQUEST_NULL,
                                   .start = start,
                                   .operation = operation,
                                   .tests_to_go = 2 + strict_random(4),
                                   .window = window,
                                   .target = target});
}

static void start_if_held(struct request *request)
{
    if (request->operation != NULL)
        request->start(request->operation, &request->real);
    free(request->operation);
    request->operation = NULL;
}

static void count_test(void)
{
    for (struct request *request = requests; request != NULL; request = request->next)
        if (request->operation != NULL && --request->tests_to_go == 0)
            start_if_held(request);
}

void strict_finish_requests(MPI_Win window, int target)
{
    for (bool waiting = true; waiting;) {
        waiting = false;
        pthread_mutex_lock(&lock);
        for (struct request *request = requests; request != NULL; request = request->next)
            if (request->window == window &&
                (target == MPI_ANY_SOURCE || request->target == target)) {
                int done;

                start_if_held(request);
                PMPI_Test(&request->real, &done, MPI_STATUS_IGNORE);
                waiting |= !done;
            }
        pthread_mutex_unlock(&lock);
    }
}

static struct request **find(MPI_Request handle)
{
    struct request **link = &requests;

    while (*link != NULL && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

static bool is_due(struct request *request)
{
    int arrived = true;

    if (request->due == 0)
        PMPI_Request_get_status(request->real, &arrived, MPI_STATUS_IGNORE);
    if (arrived && request->due == 0)
        request->due =
            PMPI_Wtime() + (strict_random(3) == 0 ? 1e-6 * strict_random(LONGEST_DELAY_US) : 0);
    return arrived && PMPI_Wtime() >= request->due;
}

/* Needs the lock. */
static bool try_to_complete(struct request **link, MPI_Request *handle, MPI_Status *status)
{
    struct request *request = *link;
    MPI_Status own;
    int done = false;
    int cancelled;
    int bytes;

    if (request->operation == NULL && (request->scratch == NULL || is_due(request)))
        PMPI_Test(&request->real, &done, &own);
    if (!done)
        return false;
    if (request->scratch != NULL) {
        PMPI_Test_cancelled(&own, &cancelled);
        PMPI_Get_count(&own, MPI_BYTE, &bytes);
        if (!cancelled && bytes > 0)
            memcpy(request->buffer, request->scratch, (size_t)bytes);
    }
    if (status != MPI_STATUS_IGNORE)
        *status = own;
    *link = request->next;
    PMPI_Request_free(handle);
    strict_count(STRICT_REQUEST, -1);
    free(request->scratch);
    free(request);
    return true;
}

int MPI_Test(MPI_Request *handle, int *done, MPI_Status *status)
{
    pthread_mutex_lock(&lock);
    count_test();
    struct request **link = find(*handle);
    const bool is_ours = *link != NULL;
    if (is_ours)
        *done = try_to_complete(link, handle, status);
    pthread_mutex_unlock(&lock);
    return is_ours ? MPI_SUCCESS : PMPI_Test(handle, done, status);
}

int MPI_Wait(MPI_Request *handle, MPI_Status *status)
{
    int code = MPI_SUCCESS;

    for (int done = false; !done && code == MPI_SUCCESS;)
        code = MPI_Test(handle, &done, status);
    return code;
}

/* It looks at a few only, which the standard allows so long as each gets its turn. */
int MPI_Testsome(int count, MPI_Request handles[], int *finished, int indices[],
                 MPI_Status statuses[])
{
    const int first = (int)strict_random((unsigned)count);

    *finished = 0;
    for (int step = 0; step < count && step < 16; step++) {
        const int i = (first + step) % count;
        int done = false;

        if (handles[i] != MPI_REQUEST_NULL)
            MPI_Test(&handles[i], &done, &statuses[*finished]);
        if (done)
            indices[(*finished)++] = i;
    }
    return MPI_SUCCESS;
}

int MPI_Cancel(MPI_Request *handle)
{
    pthread_mutex_lock(&lock);
    struct request *request = *find(*handle);
    const int code = PMPI_Cancel(request != NULL ? &request->real : handle);
    pthread_mutex_unlock(&lock);
    return code;
}

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
              MPI_Request *handle)
{
    if (type != MPI_BYTE)
        return PMPI_Irecv(buffer, count, type, source, tag, comm, handle);
    struct request request = {.window = MPI_WIN_NULL,
                              .buffer = buffer,
                              .scratch = strict_require(malloc((size_t)count + 1))};
    const int code = PMPI_Irecv(request.scratch, count, type, source, tag, comm, &request.real);

    *handle = enlist(request);
    return code;
}

static void start_send(void *argument, MPI_Request *real)
{
    const struct send *send = argument;

    PMPI_Isend(send->buffer, send->count, MPI_BYTE, send->destination, send->tag, send->comm, real);
}

int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int destination, int tag,
              MPI_Comm comm, MPI_Request *handle)
{
    /* Messages that match the same receive must not overtake each other. */
    pthread_mutex_lock(&lock);
    for (struct request *request = requests; request != NULL; request = request->next) {
        const struct send *held = request->start == start_send ? request->operation : NULL;

        if (held != NULL && held->comm == comm && held->destination == destination &&
            held->tag == tag)
            start_if_held(request);
    }
    pthread_mutex_unlock(&lock);
    if (type != MPI_BYTE || count <= LARGE_MESSAGE)
        return PMPI_Isend(buffer, count, type, destination, tag, comm, handle);
    struct send *send = strict_require(malloc(sizeof *send));

    *send = (struct send){buffer, count, destination, tag, comm};
    *handle = strict_hold_request(start_send, send, MPI_WIN_NULL, destination);
    return MPI_SUCCESS;
}
