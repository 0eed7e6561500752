#include "engine/window_choice.h"

#include "base/settings.h"
#include "engine/memory.h"
#include "engine/transfer.h"
#include "procs/quirks.h"
#include "procs/world.h"

#include <stdio.h>

/* In the self-test, every rank has a slot of two longs on every other. */
#define SLOT_BYTES ((int)sizeof(long[2]))

static bool is_candidate(enum arx_window_kind kind)
{
    const bool may_share = arx_settings[ARX_SHM];

    if (kind == ARX_WINDOW_SHARED)
        return arx_world.size == 1 || (may_share && arx_world.node_count == 1);
    if (!arx_window_kind_shares(kind))
        return true;
    return may_share && arx_world.node_count > 1 && arx_world.node_count < arx_world.size &&
           (kind != ARX_WINDOW_ALLOCATE_SHARED || arx_quirks.shares_allocated);
}

/* The next rank on the caller's node or off it, or -1. */
static int next_rank(bool on_node)
{
    for (int step = 1; step <= arx_world.size; step++) {
        const int rank = (arx_world.rank + step) % arx_world.size;

        if (arx_world_is_on_node(rank) == on_node)
            return rank;
    }
    return -1;
}

static bool slot_is_right(const long *slot, int sender)
{
    return slot[0] == sender + 1L && slot[1] == 3 * (sender + 1L);
}

static bool write_and_read_back(const struct arx_allocation *slots, int proc)
{
    const long mark = arx_world.rank + 1L;
    char *slot = arx_allocation_base(slots, proc) + (size_t)arx_world.rank * SLOT_BYTES;
    long first[2] = {mark, mark};
    long added[2] = {0, 2 * mark};
    long seen[2] = {0, 0};

    arx_transfer_bytes((struct arx_transfer){ARX_PUT, proc, first, slot, .handle = NULL},
                       SLOT_BYTES);
    arx_transfer_bytes(
        (struct arx_transfer){ARX_ACC, proc, added, slot, .scale = arx_scale_one(ARX_LONG)},
        SLOT_BYTES);
    arx_transfer_bytes((struct arx_transfer){ARX_GET, proc, slot, seen, .handle = NULL},
                       SLOT_BYTES);
    return slot_is_right(seen, arx_world.rank);
}

/* A window that puts everything in the wrong place reads it back from there too, so the owners also
 * count the slots that they find right. */
static bool passes_self_test(const struct arx_allocation *slots)
{
    MPI_Comm comm = arx_world.group->comm;
    long *mine = (long *)arx_allocation_base(slots, arx_world.rank);
    const int neighbours[] = {next_rank(true), next_rank(false)};
    int missing = 0;
    bool right = true;

    memset(mine, 0, (size_t)arx_world.size * SLOT_BYTES);
    atomic_thread_fence(memory_order_seq_cst);
    ARX_MPI_COLLECTIVE(MPI_Barrier, comm);
    for (size_t i = 0; i < ARX_COUNT_OF(neighbours); i++)
        if (neighbours[i] >= 0) {
            right &= write_and_read_back(slots, neighbours[i]);
            missing++;
        }
    /* Reading back has completed the writes. */
    right = arx_mpi_all(right, comm);
    atomic_thread_fence(memory_order_seq_cst);
    for (int sender = 0; sender < arx_world.size; sender++)
        missing -= slot_is_right(&mine[2L * sender], sender);
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &missing, 1, MPI_INT, MPI_SUM, comm);
    return right && missing == 0;
}

static bool works(enum arx_window_kind kind, struct arx_reason *why)
{
    struct arx_allocation *slots;

    arx_world_set_sharing(arx_window_kind_shares(kind) && arx_settings[ARX_SHM]);
    arx_route_is_guarded = kind != ARX_WINDOW_SHARED;
    arx_arenas_start(kind);
    if (arx_allocation_create(arx_world.group, (size_t)arx_world.size * SLOT_BYTES, &slots, why)) {
        const bool passed = passes_self_test(slots);

        arx_memory_release(arx_world.group, slots);
        if (passed)
            return true;
        snprintf(why->text, sizeof why->text, "a put, accumulate and get gave wrong data");
    }
    arx_arenas_stop();
    return false;
}

void arx_window_choose(void)
{
    static const enum arx_window_kind orders[][5] = {
        [ARX_ON] = {ARX_WINDOW_SHARED, ARX_WINDOW_ALLOCATE_SHARED, ARX_WINDOW_CREATE_SHARED,
                    ARX_WINDOW_ALLOCATE, ARX_WINDOW_CREATE},
        [ARX_OFF] = {ARX_WINDOW_SHARED, ARX_WINDOW_CREATE_SHARED, ARX_WINDOW_CREATE,
                     ARX_WINDOW_ALLOCATE_SHARED, ARX_WINDOW_ALLOCATE},
    };
    struct arx_reason why = {.is_shortage = false};

    for (size_t choice = 0; choice < ARX_COUNT_OF(orders[0]); choice++) {
        const enum arx_window_kind kind = orders[arx_settings[ARX_USE_WIN_ALLOCATE]][choice];

        if (!is_candidate(kind))
            continue;
        if (works(kind, &why))
            return;
        if (why.is_shortage)
            arx_mpi_fail_together(arx_world.group->comm, "cannot start: %s", why.text);
        if (arx_world.rank == 0 && arx_settings[ARX_VERBOSE])
            arx_warn("window kind %s is not usable: %s", arx_window_kind_names[kind], why.text);
    }
    arx_mpi_fail_together(arx_world.group->comm, "no kind of window works with %s (%s); %s",
                          arx_quirks.library, why.text, arx_quirks.window_cure);
}
