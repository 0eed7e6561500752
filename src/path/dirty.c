#include "path/dirty.h"

#include "base/settings.h"
#include "procs/quirks.h"
#include "procs/world.h"

#include <stdlib.h>

/* Unflushed operations pile up inside MPI: MPICH aborts near 250,000, and others take gigabytes. */
#define MAX_PENDING_OPERATIONS 1024

struct arx_target *arx_targets;
atomic_int arx_dirty_count;
pthread_mutex_t arx_rma_lock = PTHREAD_MUTEX_INITIALIZER;

/* Each dirty target has an operation pending, so the cap bounds this list too. A read-modify-write
 * may come on top, since it flushes itself. */
static int dirty_targets[MAX_PENDING_OPERATIONS + 1];
static size_t pending_operations;
static struct arx_pending *unused_records;

void arx_dirty_start(void)
{
    arx_targets = arx_table_new((size_t)arx_world.size, sizeof *arx_targets);
}

void arx_dirty_stop(void)
{
    while (unused_records != NULL) {
        struct arx_pending *record = unused_records;

        unused_records = record->next;
        free(record);
    }
    arx_table_free(arx_targets);
    arx_targets = NULL;
}

int arx_dirty_target(int position)
{
    return dirty_targets[position];
}

static uint64_t bit_of(const struct arx_allocation *allocation)
{
    return UINT64_C(1) << (allocation->serial % 64);
}

static struct arx_pending *find_record(const struct arx_place *place)
{
    struct arx_pending *record = arx_targets[place->proc].windows;

    while (record != NULL && record->window != arx_place_window(place))
        record = record->next;
    return record;
}

bool arx_dirty_has_request(const struct arx_place *place)
{
    const struct arx_pending *record = find_record(place);

    return record != NULL && record->request != MPI_REQUEST_NULL;
}

static bool may_overlap_a_write(const struct arx_place *place, size_t offset,
                                struct arx_reach reach)
{
    const struct arx_pending *record = place->allocation != NULL ? find_record(place) : NULL;

    if (record == NULL || (record->allocations & bit_of(place->allocation)) == 0)
        return false;
    offset += arx_place_start(place);
    return offset + (size_t)reach.low < record->high && record->low < offset + (size_t)reach.high;
}

void arx_dirty_order(enum arx_op op, const struct arx_place *place, size_t offset,
                     struct arx_reach reach)
{
    const unsigned settled = arx_targets[place->proc].settled;
    const bool commutes = op == ARX_ACC && settled == 1U << ARX_ACC &&
                          arx_settings[ARX_ORDERING] != ARX_ORDERING_STRICT;

    if (settled == 0 || commutes)
        return;
    if (op != ARX_GET || may_overlap_a_write(place, offset, reach))
        arx_dirty_flush(place->proc);
}

void arx_dirty_throttle(void)
{
    if (pending_operations >= MAX_PENDING_OPERATIONS)
        arx_dirty_flush_all();
}

static struct arx_pending *add_record(const struct arx_place *place)
{
    struct arx_target *target = &arx_targets[place->proc];
    struct arx_pending *record = unused_records ? unused_records : arx_new(1, sizeof *record);

    unused_records = record->next;
    *record = (struct arx_pending){.next = target->windows,
                                   .window = arx_place_window(place),
                                   .member = place->member,
                                   .last_unpacking = &record->unpackings,
                                   .low = SIZE_MAX,
                                   .request = MPI_REQUEST_NULL};
    if (target->windows == NULL) {
        target->position = arx_dirty_count;
        dirty_targets[target->position] = place->proc;
        atomic_store_explicit(&target->is_dirty, true, memory_order_relaxed);
        atomic_store_explicit(&arx_dirty_count, target->position + 1, memory_order_release);
    }
    target->windows = record;
    return record;
}

struct arx_pending *arx_dirty_note(enum arx_op op, const struct arx_place *place, size_t offset,
                                   struct arx_reach reach, bool needs_local_flush)
{
    struct arx_pending *record = find_record(place);

    if (record == NULL)
        record = add_record(place);
    record->operations++;
    pending_operations++;
    record->distrusts_local_flush |=
        op == ARX_PUT && record->needs_local_flush && arx_quirks.puts_hide_local_flush;
    record->needs_local_flush |= needs_local_flush;
    record->has_results |= op == ARX_GET || op == ARX_RMW;
    if (op != ARX_GET) {
        offset += arx_place_start(place);
        record->low = arx_min(record->low, offset + (size_t)reach.low);
        record->high = arx_max(record->high, offset + (size_t)reach.high);
        record->allocations |= bit_of(place->allocation);
        arx_targets[place->proc].in_flight |= (uint8_t)(1U << op);
    }
    arx_counter_add(ARX_RMA_OPERATIONS, 1);
    return record;
}

static void add_settled(struct arx_target *target, unsigned ops)
{
    atomic_store_explicit(&target->settled, (uint8_t)(target->settled | ops), memory_order_release);
}

void arx_dirty_settle(int proc, enum arx_op op)
{
    if (arx_targets[proc].windows != NULL)
        add_settled(&arx_targets[proc], 1U << op);
}

static void flush_locally(const struct arx_pending *record, int proc)
{
    if (record->window->queues && arx_dirty_count > 1)
        ARX_MPI_WITH(proc, MPI_Win_flush_local_all, record->window->rma);
    else
        ARX_MPI_WITH(proc, MPI_Win_flush_local, record->member, record->window->rma);
    arx_counter_add(ARX_LOCAL_FLUSHES, 1);
}

static void flush_record(struct arx_pending *record, int proc, bool remotely)
{
    if ((remotely || record->distrusts_local_flush) && record->allocations != 0) {
        ARX_MPI_WITH(proc, MPI_Win_flush, record->member, record->window->rma);
        arx_counter_add(ARX_FLUSHES, 1);
        record->allocations = 0;
        record->needs_local_flush =
            record->window->queues && record->has_results && proc != arx_world.rank;
    }
    if (record->needs_local_flush)
        flush_locally(record, proc);
    record->needs_local_flush = record->has_results = record->has_messages = false;
    if (record->request != MPI_REQUEST_NULL)
        ARX_MPI_WITH(proc, MPI_Wait, &record->request, MPI_STATUS_IGNORE);
    record->operations_at_probe = 0;
    for (; record->unpackings != NULL; record->unpackings = record->unpackings->next)
        record->unpackings->run(record->unpackings);
    record->last_unpacking = &record->unpackings;
}

static void delist(struct arx_target *target)
{
    const int last = arx_dirty_count - 1;

    dirty_targets[target->position] = dirty_targets[last];
    arx_targets[dirty_targets[last]].position = target->position;
    atomic_store_explicit(&target->settled, 0, memory_order_release);
    atomic_store_explicit(&target->is_dirty, false, memory_order_release);
    atomic_store_explicit(&arx_dirty_count, last, memory_order_release);
}

static void flush_target(int proc, bool remotely)
{
    struct arx_target *target = &arx_targets[proc];

    if (target->windows == NULL)
        return;
    for (struct arx_pending **link = &target->windows; *link != NULL;) {
        struct arx_pending *record = *link;

        flush_record(record, proc, remotely);
        if (record->allocations != 0) {
            link = &record->next;
            continue;
        }
        *link = record->next;
        pending_operations -= record->operations;
        record->next = unused_records;
        unused_records = record;
    }
    /* Loads and stores may follow, on memory that MPI has just written. */
    atomic_thread_fence(memory_order_seq_cst);
    if (target->windows == NULL)
        delist(target);
    else
        add_settled(target, target->in_flight);
    target->in_flight = 0;
    target->epoch++;
}

void arx_dirty_complete(int proc)
{
    /* The caller's plain loads must see what it aimed at itself. */
    flush_target(proc, proc == arx_world.rank);
}

void arx_dirty_flush(int proc)
{
    flush_target(proc, true);
}

void arx_dirty_flush_all(void)
{
    for (int position = arx_dirty_count - 1; position >= 0; position--)
        arx_dirty_flush(dirty_targets[position]);
}

/* It takes the same channel as the operations, or it could overtake them. */
static void send_probe(struct arx_pending *record, int proc)
{
    const MPI_Aint at = arx_member_tail(&record->window->members[record->member]);

    if (record->has_messages)
        ARX_MPI_WITH(proc, MPI_Rget_accumulate, NULL, 0, MPI_BYTE, &record->probed, 1, MPI_BYTE,
                     record->member, at, 1, MPI_BYTE, MPI_NO_OP, record->window->rma,
                     &record->request);
    else
        ARX_MPI_WITH(proc, MPI_Rget, &record->probed, 1, MPI_BYTE, record->member, at, 1, MPI_BYTE,
                     record->window->rma, &record->request);
    arx_counter_add(ARX_RMA_OPERATIONS, 1);
    record->operations_at_probe = record->operations;
}

/* The probe only says when to flush: some MPIs complete requests before their data. */
static bool probe_record(struct arx_pending *record, int proc)
{
    const bool needs_probe =
        record->needs_local_flush && record->operations_at_probe != record->operations;
    int is_back;

    ARX_MPI_WITH(proc, MPI_Test, &record->request, &is_back, MPI_STATUS_IGNORE);
    if (is_back && needs_probe) {
        send_probe(record, proc);
        ARX_MPI_WITH(proc, MPI_Test, &record->request, &is_back, MPI_STATUS_IGNORE);
    }
    return is_back;
}

bool arx_dirty_probe(int proc)
{
    bool ready = true;

    for (struct arx_pending *record = arx_targets[proc].windows; record; record = record->next)
        if (proc != arx_world.rank)
            ready &= probe_record(record, proc);
    return ready;
}
