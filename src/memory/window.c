#include "memory/window.h"

#include "base/settings.h"
#include "memory/room.h"
#include "memory/turn.h"
#include "procs/quirks.h"
#include "procs/world.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const arx_window_kind_names[ARX_WINDOW_KINDS] = {"shared", "allocate+shared",
                                                             "create+shared", "allocate", "create"};

/* One attempt at a window. */
struct opening {
    struct arx_window *window;
    struct arx_group *group;
    struct arx_member *mine;
    struct arx_reason *why;
    bool shares;
    bool dev_shm_has_room;
    struct arx_turn turn;
};

#define EXPLAIN(opening, ...) \
    snprintf((opening)->why->text, sizeof(opening)->why->text, __VA_ARGS__)

static size_t length_of(const struct arx_member *member)
{
    return member->size + arx_round_up(ARX_WINDOW_TAIL, arx_page_size());
}

static bool is_neighbour(const struct arx_group *group, int member)
{
    return arx_world_is_on_node(group->world_ranks[member]);
}

/* Whether nobody has explained a failure. If somebody has, everybody learns the first reason. */
static bool all_is_well(const struct opening *opening)
{
    struct arx_reason *why = opening->why;
    int first = why->text[0] != '\0' ? opening->group->rank : INT_MAX;

    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN,
                       opening->group->comm);
    if (first != INT_MAX)
        ARX_MPI_COLLECTIVE(MPI_Bcast, why, sizeof *why, MPI_BYTE, first, opening->group->comm);
    return first == INT_MAX;
}

/* MPIs answer a request that is too large with SIGBUS or a hang, so look before asking. */
static bool look_for_room(struct opening *opening)
{
    const struct arx_group *group = opening->group;
    const size_t room = arx_room_in_memory();
    size_t on_node = 0;
    int neighbours = 0;

    for (int member = 0; member < group->size; member++) {
        if (!is_neighbour(group, member))
            continue;
        neighbours++;
        if (__builtin_add_overflow(on_node, length_of(&opening->window->members[member]), &on_node))
            on_node = SIZE_MAX;
    }
    if (on_node > room)
        EXPLAIN(opening, "the node of rank %d needs %zu bytes and has %zu", arx_world.rank, on_node,
                room);
    else if (!arx_room_to_map(on_node))
        EXPLAIN(opening, "rank %d may not map its node's %zu bytes (see ulimit -v)", arx_world.rank,
                on_node);
    opening->dev_shm_has_room =
        arx_mpi_all(neighbours == 1 || arx_room_in_dev_shm(on_node), group->comm);
    return all_is_well(opening);
}

static bool is_queueing(MPI_Win rma)
{
    const char *prefix = arx_quirks.queueing_windows;
    char name[MPI_MAX_OBJECT_NAME];
    int length;

    ARX_MPI(MPI_Win_get_name, rma, name, &length);
    return prefix != NULL && strncmp(name, prefix, strlen(prefix)) == 0;
}

/* Ends the turn, and takes over the new RMA window if every member has got it. */
static bool adopt(struct opening *opening, MPI_Win rma, int code, const char *function)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int *model;
    int found;

    arx_counter_add(ARX_COLLECTIVES, 1);
    if (code != MPI_SUCCESS) {
        int length;

        ARX_MPI(MPI_Error_string, code, text, &length);
        EXPLAIN(opening, "%s failed on rank %d: %.*s", function, arx_world.rank,
                (int)arx_min(strcspn(text, "\n"), 160), text);
    }
    const bool everybody_has_it = all_is_well(opening);

    arx_turn_end(&opening->turn);
    /* A window that only some ranks have can never be freed. */
    if (!everybody_has_it)
        return false;
    opening->window->rma = rma;
    opening->window->queues = is_queueing(rma);
    ARX_MPI(MPI_Win_set_errhandler, rma, MPI_ERRORS_RETURN);
    ARX_MPI_WITH(ARX_NO_PEER, MPI_Win_lock_all, MPI_MODE_NOCHECK, rma);
    ARX_MPI(MPI_Win_get_attr, rma, MPI_WIN_MODEL, &model, &found);
    if (!found || *model != MPI_WIN_UNIFIED)
        EXPLAIN(opening, "%s gives MPI_WIN_SEPARATE, but ARMCI needs the unified memory model",
                function);
    return true;
}

/* Flushes make all the order that there is. */
static MPI_Info rma_hint(void)
{
    return arx_hint("accumulate_ordering", "none");
}

static void map_neighbours_of_allocated(const struct opening *opening)
{
    for (int member = 0; member < opening->group->size; member++) {
        MPI_Aint size = 0;
        int unit;
        void *base = NULL;

        if (member == opening->group->rank || !is_neighbour(opening->group, member))
            continue;
        if (MPI_Win_shared_query(opening->window->rma, member, &size, &unit, &base) ==
                MPI_SUCCESS &&
            size > 0 && base != NULL)
            opening->window->members[member].mapped = arx_align_to_page(base);
        else
            EXPLAIN(opening, "MPI_Win_shared_query does not map a window from MPI_Win_allocate");
    }
}

static bool open_allocated(struct opening *opening)
{
    struct arx_member *mine = opening->mine;
    MPI_Info hint = rma_hint();
    MPI_Win rma = MPI_WIN_NULL;
    char *base = NULL;

    ARX_MPI(MPI_Info_set, hint, "alloc_shared_noncontig", "true");
    opening->turn = arx_turn_take(opening->group);
    const int code =
        ARX_MPI_TRY(ARX_NO_PEER, MPI_Win_allocate, (MPI_Aint)(length_of(mine) + arx_page_size()), 1,
                    hint, opening->group->comm, &base, &rma);
    ARX_MPI(MPI_Info_free, &hint);
    if (!adopt(opening, rma, code, "MPI_Win_allocate"))
        return false;
    mine->mapped = arx_align_to_page(base);
    mine->displacement = mine->mapped - base;
    if (opening->shares)
        map_neighbours_of_allocated(opening);
    if (!arx_room_claim(mine->mapped, length_of(mine)))
        EXPLAIN(opening, "the memory from MPI_Win_allocate ran out on rank %d", arx_world.rank);
    return all_is_well(opening);
}

static bool open_node_memory(const struct opening *opening)
{
    struct arx_group *group = opening->group;
    struct arx_member *members = opening->window->members;
    MPI_Comm node = opening->shares ? arx_group_node(group) : MPI_COMM_NULL;
    size_t *sizes = arx_new((size_t)arx_world.node_size, sizeof *sizes);
    char **starts = arx_new((size_t)arx_world.node_size, sizeof *starts);
    int *sharers = arx_new((size_t)arx_world.node_size, sizeof *sharers);
    int count = 0;

    for (int member = 0; member < group->size; member++)
        if (opening->shares ? is_neighbour(group, member) : member == group->rank) {
            sizes[count] = length_of(&members[member]);
            sharers[count++] = member;
        }
    if (!arx_node_memory_open(&opening->window->node_memory, count > 1 ? node : MPI_COMM_SELF,
                              sizes, starts, opening->dev_shm_has_room))
        EXPLAIN(opening, "the node of rank %d cannot map memory for its ranks", arx_world.rank);
    for (int i = 0; i < count; i++)
        members[sharers[i]].mapped = starts[i];
    free(sharers);
    free(starts);
    free(sizes);
    return all_is_well(opening);
}

static bool open_created(struct opening *opening)
{
    MPI_Win rma = MPI_WIN_NULL;

    if (!open_node_memory(opening))
        return false;
    MPI_Info hint = rma_hint();
    opening->turn = arx_turn_take(opening->group);
    const int code =
        ARX_MPI_TRY(ARX_NO_PEER, MPI_Win_create, opening->mine->mapped,
                    (MPI_Aint)length_of(opening->mine), 1, hint, opening->group->comm, &rma);
    ARX_MPI(MPI_Info_free, &hint);
    return adopt(opening, rma, code, "MPI_Win_create") && all_is_well(opening);
}

static void exchange_addresses(const struct opening *opening)
{
    const bool flat = arx_settings[ARX_TOPOLOGY] == ARX_TOPOLOGY_FLAT;
    const struct address {
        uintptr_t base;
        MPI_Aint displacement;
    } mine = {(uintptr_t)opening->mine->mapped, opening->mine->displacement};
    struct address *all = arx_new((size_t)opening->group->size, sizeof *all);

    memset(opening->mine->mapped + opening->mine->size, 0, ARX_WINDOW_TAIL);
    /* Nobody leaves the exchange before everybody's tail is clear. */
    atomic_thread_fence(memory_order_seq_cst);
    ARX_MPI_COLLECTIVE(MPI_Allgather, &mine, sizeof mine, MPI_BYTE, all, sizeof mine, MPI_BYTE,
                       opening->group->comm);
    for (int i = 0; i < opening->group->size; i++) {
        struct arx_member *member = &opening->window->members[i];

        member->base = member->mapped != NULL && !flat ? (uintptr_t)member->mapped : all[i].base;
        member->owners_base = all[i].base;
        member->displacement = all[i].displacement;
    }
    free(all);
}

bool arx_window_open(struct arx_window *window, enum arx_window_kind kind, struct arx_reason *why)
{
    struct opening opening = {.window = window,
                              .group = window->group,
                              .mine = &window->members[window->group->rank],
                              .why = why,
                              .shares = arx_window_kind_shares(kind)};
    const bool allocated = kind == ARX_WINDOW_ALLOCATE_SHARED || kind == ARX_WINDOW_ALLOCATE;
    bool opened;

    window->rma = MPI_WIN_NULL;
    window->node_memory = ARX_NO_NODE_MEMORY;
    why->text[0] = '\0';
    if (!look_for_room(&opening))
        return false;
    if (kind == ARX_WINDOW_SHARED)
        opened = open_node_memory(&opening);
    else if (allocated && opening.dev_shm_has_room) /* which is where MPI_Win_allocate looks */
        opened = open_allocated(&opening);
    else
        opened = open_created(&opening);
    if (opened)
        exchange_addresses(&opening);
    else
        arx_window_close(window);
    return opened;
}

void arx_window_close(struct arx_window *window)
{
    if (window->rma != MPI_WIN_NULL) {
        ARX_MPI_WITH(ARX_NO_PEER, MPI_Win_unlock_all, window->rma);
        ARX_MPI_COLLECTIVE(MPI_Win_free, &window->rma);
    }
    arx_node_memory_close(&window->node_memory);
}
