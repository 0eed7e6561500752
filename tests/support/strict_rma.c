/* The strict MPI's RMA. An operation does nothing until a flush obliges it to: a local flush reads
 * origin buffers and fills result buffers, and only a full flush lets writes land. Whatever one
 * flush carries out happens in random order. */
#include "strict.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Real MPIs give out somewhat later. */
#define LARGEST_INJECTED 192
#define MAX_HELD 20000

enum verb { PUT, GET, ACCUMULATE, FETCH_AND_OP };

struct operation {
    enum verb verb;
    int target;
    void *origin, *result;
    int origin_count, target_count;
    MPI_Datatype origin_type, target_type;
    MPI_Aint displacement;
    MPI_Op op;
    bool is_read_back;     /* a get to its target has followed it */
    const void *comparand; /* makes a fetch-and-op a compare-and-swap */
    char *snapshot;        /* of the origin, once the operation is locally complete */
};

struct window {
    MPI_Win handle;
    MPI_Comm comm;
    int misplacement;
    bool in_epoch;
    struct operation *held;
    size_t held_count;
    struct window *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct window *windows;

void strict_adopt_window(MPI_Win window, MPI_Comm comm, int misplacement)
{
    struct window *record = strict_require(calloc(1, sizeof *record));

    pthread_mutex_lock(&lock);
    *record = (struct window){
        .handle = window, .comm = comm, .misplacement = misplacement, .next = windows};
    windows = record;
    pthread_mutex_unlock(&lock);
}

bool strict_comm_has_window(MPI_Comm comm)
{
    pthread_mutex_lock(&lock);
    const struct window *window = windows;
    while (window != NULL && window->comm != comm)
        window = window->next;
    pthread_mutex_unlock(&lock);
    return window != NULL;
}

/* A record is then used without the lock: the library makes RMA calls one thread at a time. */
static struct window *find(MPI_Win handle, bool in_epoch)
{
    pthread_mutex_lock(&lock);
    struct window *window = windows;
    while (window != NULL && window->handle != handle)
        window = window->next;
    pthread_mutex_unlock(&lock);
    if (window == NULL)
        strict_reject("use of a window that does not exist");
    if (window->in_epoch != in_epoch)
        strict_reject(in_epoch ? "RMA outside a passive epoch" : "the epoch is still open");
    return window;
}

static bool is_derived(MPI_Datatype type)
{
    int counts[3];
    int combiner;

    PMPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
    return combiner != MPI_COMBINER_NAMED;
}

static size_t span_of(int count, MPI_Datatype type)
{
    MPI_Aint lower;
    MPI_Aint extent;

    PMPI_Type_get_true_extent(type, &lower, &extent);
    if (lower != 0 || (count != 1 && is_derived(type)))
        strict_reject("a layout that this layer cannot model");
    return (size_t)count * (size_t)extent;
}

/* Data that goes through a type with overlapping entries does not come back whole. */
static void reject_overlap(int count, MPI_Datatype type)
{
    int size;
    int position = 0;

    if (!is_derived(type))
        return;
    PMPI_Type_size(type, &size);
    unsigned char *sent = strict_require(malloc((size_t)size));
    unsigned char *back = strict_require(malloc((size_t)size));
    char *spread = strict_require(malloc(span_of(count, type)));
    for (int i = 0; i < size; i++)
        sent[i] = (unsigned char)((unsigned)i * 2654435761U >> 24);
    PMPI_Unpack(sent, size, &position, spread, 1, type, MPI_COMM_SELF);
    position = 0;
    PMPI_Pack(spread, 1, type, back, size, &position, MPI_COMM_SELF);
    if (memcmp(sent, back, (size_t)size) != 0)
        strict_reject("the datatype that is written to has overlapping entries");
    free(spread);
    free(back);
    free(sent);
}

static int hold(MPI_Win handle, struct operation operation)
{
    struct window *window = find(handle, true);

    if (operation.verb == ACCUMULATE && is_derived(operation.target_type) &&
        strict_has_fault("drop-", "typed"))
        return MPI_SUCCESS;
    if (operation.verb == GET)
        reject_overlap(operation.origin_count, operation.origin_type);
    else
        reject_overlap(operation.target_count, operation.target_type);
    /* The caller may free its types at once. */
    if (is_derived(operation.origin_type))
        PMPI_Type_dup(operation.origin_type, &operation.origin_type);
    if (is_derived(operation.target_type))
        PMPI_Type_dup(operation.target_type, &operation.target_type);
    operation.displacement += window->misplacement;
    if (window->held == NULL)
        window->held = strict_require(malloc(MAX_HELD * sizeof *window->held));
    if (window->held_count == MAX_HELD)
        strict_reject("too many operations without a flush");
    for (size_t i = 0; operation.verb == GET && i < window->held_count; i++)
        window->held[i].is_read_back |= window->held[i].target == operation.target;
    window->held[window->held_count++] = operation;
    return MPI_SUCCESS;
}

static void carry_out(struct operation *o, MPI_Win window)
{
    void *origin = o->snapshot != NULL ? o->snapshot : o->origin;
    char ignored;
    int code;

    if (o->verb == PUT)
        code = PMPI_Put(origin, o->origin_count, o->origin_type, o->target, o->displacement,
                        o->target_count, o->target_type, window);
    else if (o->verb == GET)
        code = PMPI_Get(origin, o->origin_count, o->origin_type, o->target, o->displacement,
                        o->target_count, o->target_type, window);
    else if (o->verb == ACCUMULATE)
        code = PMPI_Accumulate(origin, o->origin_count, o->origin_type, o->target, o->displacement,
                               o->target_count, o->target_type, o->op, window);
    else if (o->comparand != NULL)
        code = PMPI_Compare_and_swap(origin, o->comparand, o->result, o->target_type, o->target,
                                     o->displacement, window);
    else
        code = PMPI_Fetch_and_op(origin, o->result, o->target_type, o->target, o->displacement,
                                 o->op, window);
    /* On libfabric the real flush has the defect that early-flush imitates. */
    if (o->verb == PUT && getenv("FI_PROVIDER") != NULL)
        code |= PMPI_Get(&ignored, 1, MPI_BYTE, o->target, o->displacement, 1, MPI_BYTE, window);
    if (code != MPI_SUCCESS || PMPI_Win_flush(o->target, window) != MPI_SUCCESS)
        strict_reject("the real MPI refused an operation");
    if (is_derived(o->origin_type))
        PMPI_Type_free(&o->origin_type);
    if (is_derived(o->target_type))
        PMPI_Type_free(&o->target_type);
    free(o->snapshot);
}

static void shuffle(struct operation *operations, size_t count)
{
    for (; count > 1; count--) {
        const size_t pick = strict_random((unsigned)count);
        const struct operation last = operations[count - 1];

        operations[count - 1] = operations[pick];
        operations[pick] = last;
    }
}

static int flush(MPI_Win handle, int target, bool remotely)
{
    struct window *window = find(handle, true);
    const bool misses_puts = strict_has_fault("early-", "flush");
    const bool gets_overtake = strict_has_fault("gets-", "overtake");
    size_t kept = 0;

    strict_finish_requests(handle, target);
    shuffle(window->held, window->held_count);
    for (size_t i = 0; i < window->held_count; i++) {
        struct operation *operation = &window->held[i];
        const bool is_meant = target == MPI_ANY_SOURCE || operation->target == target;
        const bool is_overtaken =
            gets_overtake && operation->verb == PUT &&
            span_of(operation->origin_count, operation->origin_type) <= LARGEST_INJECTED;
        const bool is_missed =
            is_overtaken || (misses_puts && operation->verb == PUT && !operation->is_read_back);

        if (is_meant && ((remotely && !is_missed) || operation->verb == GET ||
                         operation->verb == FETCH_AND_OP)) {
            carry_out(operation, handle);
            continue;
        }
        if (is_meant && operation->snapshot == NULL) {
            const size_t span = span_of(operation->origin_count, operation->origin_type);

            operation->snapshot = memcpy(strict_require(malloc(span)), operation->origin, span);
        }
        window->held[kept++] = *operation;
    }
    window->held_count = kept;
    return MPI_SUCCESS;
}

int MPI_Put(const void *origin, int origin_count, MPI_Datatype origin_type, int target,
            MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Win win)
{
    return hold(win, (struct operation){PUT, target, (void *)origin, NULL, origin_count,
                                        target_count, origin_type, target_type, displacement,
                                        MPI_NO_OP, false, NULL, NULL});
}

int MPI_Get(void *origin, int origin_count, MPI_Datatype origin_type, int target,
            MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Win win)
{
    return hold(win, (struct operation){GET, target, origin, NULL, origin_count, target_count,
                                        origin_type, target_type, displacement, MPI_NO_OP, false,
                                        NULL, NULL});
}

int MPI_Accumulate(const void *origin, int origin_count, MPI_Datatype origin_type, int target,
                   MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Op op,
                   MPI_Win win)
{
    return hold(win, (struct operation){ACCUMULATE, target, (void *)origin, NULL, origin_count,
                                        target_count, origin_type, target_type, displacement, op,
                                        false, NULL, NULL});
}

int MPI_Fetch_and_op(const void *origin, void *result, MPI_Datatype type, int target,
                     MPI_Aint displacement, MPI_Op op, MPI_Win win)
{
    return hold(win, (struct operation){FETCH_AND_OP, target, (void *)origin, result, 1, 1, type,
                                        type, displacement, op, false, NULL, NULL});
}

int MPI_Compare_and_swap(const void *origin_addr, const void *compare_addr, void *result_addr,
                         MPI_Datatype datatype, int target_rank, MPI_Aint target_disp, MPI_Win win)
{
    return hold(win, (struct operation){FETCH_AND_OP, target_rank, (void *)origin_addr, result_addr,
                                        1, 1, datatype, datatype, target_disp, MPI_REPLACE, false,
                                        compare_addr, NULL});
}

struct read_by_request {
    struct operation operation;
    MPI_Win window;
};

static void start_read(void *argument, MPI_Request *real)
{
    const struct read_by_request *read = argument;
    const struct operation *o = &read->operation;

    if (o->verb == GET)
        PMPI_Rget(o->origin, o->origin_count, o->origin_type, o->target, o->displacement,
                  o->target_count, o->target_type, read->window, real);
    else
        PMPI_Rget_accumulate(NULL, 0, o->origin_type, o->origin, o->origin_count, o->origin_type,
                             o->target, o->displacement, o->target_count, o->target_type, MPI_NO_OP,
                             read->window, real);
}

/* It overtakes everything that is held, so its request vouches for nothing else. */
static int hold_read(MPI_Win handle, struct operation operation, MPI_Request *request)
{
    struct read_by_request *read = strict_require(malloc(sizeof *read));

    if (is_derived(operation.origin_type) || is_derived(operation.target_type))
        strict_reject("a request for a derived datatype, which real MPIs complete early");
    operation.displacement += find(handle, true)->misplacement;
    *read = (struct read_by_request){operation, handle};
    *request = strict_hold_request(start_read, read, handle, operation.target);
    return MPI_SUCCESS;
}

int MPI_Rget(void *origin, int origin_count, MPI_Datatype origin_type, int target,
             MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Win win,
             MPI_Request *request)
{
    return hold_read(win,
                     (struct operation){GET, target, origin, NULL, origin_count, target_count,
                                        origin_type, target_type, displacement, MPI_NO_OP, false,
                                        NULL, NULL},
                     request);
}

int MPI_Rget_accumulate(const void *origin, int origin_count, MPI_Datatype origin_type,
                        void *result, int result_count, MPI_Datatype result_type, int target,
                        MPI_Aint displacement, int target_count, MPI_Datatype target_type,
                        MPI_Op op, MPI_Win win, MPI_Request *request)
{
    (void)origin, (void)origin_count, (void)origin_type;
    if (op != MPI_NO_OP)
        strict_reject("an update by request, which this layer cannot model");
    return hold_read(win,
                     (struct operation){FETCH_AND_OP, target, result, NULL, result_count,
                                        target_count, result_type, target_type, displacement, op,
                                        false, NULL, NULL},
                     request);
}

int MPI_Win_flush(int target, MPI_Win win)
{
    return flush(win, target, true);
}

int MPI_Win_flush_local(int target, MPI_Win win)
{
    return flush(win, target, false);
}

int MPI_Win_flush_all(MPI_Win win)
{
    return flush(win, MPI_ANY_SOURCE, true);
}

int MPI_Win_flush_local_all(MPI_Win win)
{
    return flush(win, MPI_ANY_SOURCE, false);
}

int MPI_Win_lock_all(int assertion, MPI_Win win)
{
    find(win, false)->in_epoch = true;
    return PMPI_Win_lock_all(assertion, win);
}

/* The standard would complete them here, but by now their memory has been given away. */
int MPI_Win_unlock_all(MPI_Win win)
{
    struct window *window = find(win, true);

    if (window->held_count > 0)
        strict_reject("operations were left to the end of the epoch");
    window->in_epoch = false;
    return PMPI_Win_unlock_all(win);
}

int MPI_Win_free(MPI_Win *win)
{
    struct window *window = find(*win, false);
    struct window **link = &windows;

    pthread_mutex_lock(&lock);
    while (*link != window)
        link = &(*link)->next;
    *link = window->next;
    pthread_mutex_unlock(&lock);
    free(window->held);
    free(window);
    strict_count(STRICT_WIN, -1);
    return PMPI_Win_free(win);
}
