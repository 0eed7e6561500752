/* The strict MPI's RMA. An operation does nothing until a flush obliges it to: a local flush reads
 * origin buffers and fills result buffers, and only a full flush lets writes land. Whatever one
 * flush carries out happens in random order. */
#include "strict.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Real MPIs give out somewhat later. */
#define MOST_HELD 20000

enum verb { PUT, GET, ACCUMULATE, FETCH_AND_OP };

struct operation {
    enum verb verb;
    int target;
    void *origin, *result;
    int origin_count, target_count;
    MPI_Datatype origin_type, target_type;
    MPI_Aint displacement;
    MPI_Op op;
    char *snapshot; /* of the origin, once the operation is locally complete */
};

struct window {
    MPI_Win handle;
    int misplacement;
    bool in_epoch;
    struct operation *held;
    size_t held_count;
    struct window *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct window *windows;

static void *require(void *memory)
{
    if (memory == NULL)
        strict_reject("out of memory");
    return memory;
}

void strict_adopt_window(MPI_Win window, int misplacement)
{
    struct window *record = require(calloc(1, sizeof *record));

    pthread_mutex_lock(&lock);
    *record = (struct window){.handle = window, .misplacement = misplacement, .next = windows};
    windows = record;
    pthread_mutex_unlock(&lock);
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
    unsigned char *sent = require(malloc((size_t)size));
    unsigned char *back = require(malloc((size_t)size));
    char *spread = require(malloc(span_of(count, type)));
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
        window->held = require(malloc(MOST_HELD * sizeof *window->held));
    if (window->held_count == MOST_HELD)
        strict_reject("too many operations without a flush");
    window->held[window->held_count++] = operation;
    return MPI_SUCCESS;
}

static void carry_out(struct operation *o, MPI_Win window)
{
    void *origin = o->snapshot != NULL ? o->snapshot : o->origin;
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
    else
        code = PMPI_Fetch_and_op(origin, o->result, o->target_type, o->target, o->displacement,
                                 o->op, window);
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
    static unsigned state;
    const char *seed = getenv("STRICT_MPI");

    if (state == 0 && seed != NULL)
        state = (unsigned)strtoul(seed, NULL, 10);
    for (; count > 1; count--) {
        const size_t pick = (size_t)rand_r(&state) % count;
        const struct operation last = operations[count - 1];

        operations[count - 1] = operations[pick];
        operations[pick] = last;
    }
}

static int flush(MPI_Win handle, int target, bool remotely)
{
    struct window *window = find(handle, true);
    size_t kept = 0;

    shuffle(window->held, window->held_count);
    for (size_t i = 0; i < window->held_count; i++) {
        struct operation *operation = &window->held[i];
        const bool is_meant = target == MPI_ANY_SOURCE || operation->target == target;

        if (is_meant && (remotely || operation->verb == GET || operation->verb == FETCH_AND_OP)) {
            carry_out(operation, handle);
            continue;
        }
        if (is_meant && operation->snapshot == NULL) {
            const size_t span = span_of(operation->origin_count, operation->origin_type);

            operation->snapshot = memcpy(require(malloc(span)), operation->origin, span);
        }
        window->held[kept++] = *operation;
    }
    window->held_count = kept;
    return MPI_SUCCESS;
}

int MPI_Put(const void *origin, int origin_count, MPI_Datatype origin_type, int target,
            MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Win win)
{
    return hold(win,
                (struct operation){PUT, target, (void *)origin, NULL, origin_count, target_count,
                                   origin_type, target_type, displacement, MPI_NO_OP, NULL});
}

int MPI_Get(void *origin, int origin_count, MPI_Datatype origin_type, int target,
            MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Win win)
{
    return hold(win, (struct operation){GET, target, origin, NULL, origin_count, target_count,
                                        origin_type, target_type, displacement, MPI_NO_OP, NULL});
}

int MPI_Accumulate(const void *origin, int origin_count, MPI_Datatype origin_type, int target,
                   MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Op op,
                   MPI_Win win)
{
    return hold(win,
                (struct operation){ACCUMULATE, target, (void *)origin, NULL, origin_count,
                                   target_count, origin_type, target_type, displacement, op, NULL});
}

int MPI_Fetch_and_op(const void *origin, void *result, MPI_Datatype type, int target,
                     MPI_Aint displacement, MPI_Op op, MPI_Win win)
{
    return hold(win, (struct operation){FETCH_AND_OP, target, (void *)origin, result, 1, 1, type,
                                        type, displacement, op, NULL});
}

/* These two overtake everything that is held, so their requests vouch for nothing else. */
int MPI_Rget(void *origin, int origin_count, MPI_Datatype origin_type, int target,
             MPI_Aint displacement, int target_count, MPI_Datatype target_type, MPI_Win win,
             MPI_Request *request)
{
    find(win, true);
    return PMPI_Rget(origin, origin_count, origin_type, target, displacement, target_count,
                     target_type, win, request);
}

int MPI_Rget_accumulate(const void *origin, int origin_count, MPI_Datatype origin_type,
                        void *result, int result_count, MPI_Datatype result_type, int target,
                        MPI_Aint displacement, int target_count, MPI_Datatype target_type,
                        MPI_Op op, MPI_Win win, MPI_Request *request)
{
    find(win, true);
    if (op != MPI_NO_OP)
        strict_reject("an update by request, which this layer cannot model");
    return PMPI_Rget_accumulate(origin, origin_count, origin_type, result, result_count,
                                result_type, target, displacement, target_count, target_type, op,
                                win, request);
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
