#include "memory/window.h"

#include "memory/admission.h"
#include "os/limits.h"
#include "os/pages.h"
#include "procs/quirks.h"
#include "procs/registrations.h"
#include "procs/shared_files.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* No machine has this many bytes of memory. A larger request is reduced to this size, so that the
 * request still fails but sums of sizes cannot overflow. */
#define IMPOSSIBLE_SIZE ((size_t)1 << 50)

const char *arx_window_kind_name(struct arx_window_kind kind)
{
    if (kind.is_allocated)
        return kind.is_shared ? "allocate+shared" : "allocate";
    if (kind.has_rma)
        return kind.is_shared ? "create+shared" : "create";
    if (kind.is_served)
        return kind.is_shared ? "server+shared" : "server";
    return "shared";
}

/* The state of one call of arx_window_open.
 *
 * Each member provides the memory for its own part of the window, and for the tail of locks that
 * follows the part. Members that share memory also share one table of the window's members. The
 * last of those members provides the pages for the table, after its tail. */
struct open_state {
    struct arx_window *window;
    struct arx_window_kind kind;
    struct arx_group *group;
    const struct arx_group *node; /* the members on the caller's node */
    size_t *lengths;              /* the number of bytes that each member of `node` provides */
    /* The bytes that the caller provides, that all members of `node` provide, and that the table of
     * members takes. */
    size_t own_length, node_length, table_length;
    struct arx_host_lock memory_lock; /* held while memory is tight; see admission.h */
    struct arx_reason *why;
};

static char *own_part(const struct arx_window *window)
{
    return (char *)window->own.base;
}

static size_t part_and_tail_bytes(const struct arx_window *window)
{
    return window->own.size + arx_round_up_to_pages(ARX_WINDOW_TAIL_BYTES);
}

static void exchange_lengths(struct open_state *open_state)
{
    const struct arx_group *node = open_state->node;
    const bool holds_table = !open_state->window->is_shared || node->rank == node->size - 1;

    open_state->table_length =
        arx_round_up_to_pages((size_t)open_state->group->size * sizeof(struct arx_member));
    open_state->own_length =
        part_and_tail_bytes(open_state->window) + (holds_table ? open_state->table_length : 0);
    open_state->lengths = arx_new((size_t)node->size, sizeof *open_state->lengths);
    arx_node_allgather(node, &open_state->own_length, sizeof(size_t), open_state->lengths);
    for (int member = 0; member < node->size; member++)
        open_state->node_length += open_state->lengths[member];
}

/* Checks that the window fits the limits on memory and on pinned memory. If the network card cannot
 * pin the window and the job has servers, the window is opened without RMA, and the servers carry
 * its operations. This call is collective. */
static bool check_resource_limits(struct open_state *open_state)
{
    static bool has_warned;
    struct arx_group *group = open_state->group;
    const size_t bytes = open_state->own_length;

    if (open_state->kind.has_rma && !arx_check_pin_limit(group, bytes, open_state->why)) {
        if (!open_state->kind.is_served && !arx_quirks.survives_pin_limit)
            return false;
        if (group->rank == 0 && !has_warned)
            arx_warn("ulimit -l is too low for the network card to reach all arrays, so some go "
                     "%s; raise it to unlimited on every node",
                     open_state->kind.is_served ? "through the servers" : "by messages");
        has_warned = true;
        arx_reason_clear(open_state->why);
        if (open_state->kind.is_served)
            open_state->kind.has_rma = false;
    }
    const size_t neighbour_bytes =
        open_state->window->is_shared ? open_state->node_length - bytes : 0;

    return open_state->window->is_sparse ||
           arx_check_memory_limits(group, bytes, neighbour_bytes, &open_state->memory_lock,
                                   open_state->why);
}

/* Puts physical memory behind the caller's part of the window, its tail, and any table of members
 * that follows the tail. In a sparse window the part is skipped, because its pages get memory only
 * when allocations need them. */
static void commit_own_memory(const struct open_state *open_state)
{
    const struct arx_window *window = open_state->window;
    const size_t skipped = window->is_sparse ? window->own.size : 0;

    if (window->is_sparse && window->is_shared)
        arx_pages_keep_small(window->node_memory.start, window->node_memory.length);
    else if (window->is_sparse)
        arx_pages_keep_small(own_part(window), open_state->own_length);
    madvise(own_part(window), open_state->own_length, MADV_DODUMP);
    /* Skip the commit if the pages already have memory because MPI has pinned them. Committing them
     * again would count them twice against the memory limits. */
    if ((window->rma != MPI_WIN_NULL &&
         arx_pages_are_backed(own_part(window), open_state->own_length)) ||
        arx_pages_commit_huge(own_part(window) + skipped, open_state->own_length - skipped,
                              arx_world.node_size, open_state->why))
        memset(own_part(window) + window->own.size, 0, ARX_WINDOW_TAIL_BYTES);
}

static bool window_name_begins_with(MPI_Win rma, const char *prefix)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;

    ARX_MPI(MPI_Win_get_name, rma, name, &length);
    return prefix != NULL && strncmp(name, prefix, strlen(prefix)) == 0;
}

static void explain_mpi_failure(int code, const char *function, struct arx_reason *why)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;

    if (arx_quirks.thread_multiple_prevents_windows && arx_world.is_thread_multiple &&
        !arx_world.all_are_thread_multiple)
        arx_fail("%s failed, since only some ranks have MPI_THREAD_MULTIPLE; give "
                 "ARMCI_PROGRESS_THREAD to every node (mpiexec -x ARMCI_PROGRESS_THREAD)",
                 function);
    ARX_MPI(MPI_Error_string, code, text, &length);
    arx_reason_set(why, "%s failed on rank %d: %.*s", function, arx_world.rank,
                   (int)arx_min(strcspn(text, "\n"), 160), text);
}

/* Stores the new MPI window `rma` in `window`, and begins the MPI_Win_lock_all epoch, which lasts
 * until the window is closed. */
static void adopt_mpi_window(struct arx_window *window, MPI_Win rma, const char *function,
                             struct arx_reason *why)
{
    int *model;
    int found;

    window->rma = rma;
    window->comm = arx_counted_comm_hold(window->group->comm_owner);
    window->defers_operations = window_name_begins_with(rma, arx_quirks.message_queue_component);
    window->connects_lazily = window_name_begins_with(rma, arx_quirks.lazy_connection_component);
    window->compare_swap_crashes =
        window_name_begins_with(rma, arx_quirks.crashing_compare_swap_component);
    for (size_t i = 0; i < ARX_COUNT_OF(arx_quirks.blocking_accumulate_components); i++)
        window->accumulate_blocks |=
            window_name_begins_with(rma, arx_quirks.blocking_accumulate_components[i]);
    ARX_MPI(MPI_Win_set_errhandler, rma, MPI_ERRORS_RETURN);
    ARX_MPI_WITH(ARX_NO_PEER, MPI_Win_lock_all, MPI_MODE_NOCHECK, rma);
    ARX_MPI(MPI_Win_get_attr, rma, MPI_WIN_MODEL, &model, &found);
    if (!found || *model != MPI_WIN_UNIFIED)
        arx_reason_set(why, "%s gives MPI_WIN_SEPARATE, but ARMCI needs the unified memory model",
                       function);
}

/* Creates the MPI window. If the caller's memory is already mapped, this function calls
 * MPI_Win_create over that memory; otherwise it calls MPI_Win_allocate. This call is collective,
 * and all members return the same result. */
static bool make_mpi_window(const struct open_state *open_state)
{
    struct arx_window *window = open_state->window;
    const bool allocates = own_part(window) == NULL;
    const char *function = allocates ? "MPI_Win_allocate" : "MPI_Win_create";
    /* Ask MPI_Win_allocate for an extra page, so that the base can be rounded up to a page
     * boundary; MPI promises no alignment. Also ask for an extra cache line, so that the size is
     * not a whole number of pages. For such a size, MPICH would call msync on each page of the
     * node's window. */
    const size_t allocated_bytes = open_state->own_length + arx_page_size() + ARX_CACHE_LINE;
    struct arx_host_lock lock = arx_quirks.concurrent_windows_collide
                                    ? arx_hosts_lock(open_state->group, "window", INFINITY)
                                    : ARX_NO_HOST_LOCK;
    MPI_Info hints;
    MPI_Win rma = MPI_WIN_NULL;
    char *base = own_part(window);

    /* The library orders operations by flushing, so MPI need not order accumulates. */
    ARX_MPI(MPI_Info_create, &hints);
    ARX_MPI(MPI_Info_set, hints, "accumulate_ordering", "none");
    const int code =
        allocates
            ? ARX_MPI_TRY(ARX_NO_PEER, MPI_Win_allocate, (MPI_Aint)allocated_bytes, 1, hints,
                          open_state->group->comm, &base, &rma)
            : ARX_MPI_TRY(ARX_NO_PEER, MPI_Win_create, base, (MPI_Aint)part_and_tail_bytes(window),
                          1, hints, open_state->group->comm, &rma);

    ARX_MPI(MPI_Info_free, &hints);
    arx_counter_add(ARX_COLLECTIVES, 1);
    if (code != MPI_SUCCESS)
        explain_mpi_failure(code, function, open_state->why);
    /* If the call has failed on some members, the other members abandon their MPI window without
     * freeing it, because MPI_Win_free needs all members. */
    const bool all_have_window = arx_all_succeeded(open_state->group, open_state->why);

    arx_host_unlock(&lock);
    if (!all_have_window)
        return false;
    adopt_mpi_window(window, rma, function, open_state->why);
    window->own.base = arx_round_up_to_pages((uintptr_t)base);
    window->own.displacement = (uint16_t)(own_part(window) - base);
    return true;
}

/* Returns whether MPI can still create a communicator, by duplicating `comm` and freeing the copy.
 * This call is collective. */
static bool can_duplicate(MPI_Comm comm)
{
    MPI_Comm copy;
    const bool can = ARX_MPI_TRY(ARX_NO_PEER, MPI_Comm_dup, comm, &copy) == MPI_SUCCESS;

    arx_counter_add(ARX_COLLECTIVES, 1);
    if (can)
        ARX_MPI(MPI_Comm_free, &copy);
    return can;
}

/* Returns whether MPI_Win_allocate can safely make this window. MPI_Win_allocate puts the memory of
 * a node's ranks, and its own state, in one file that all those ranks map. MPI hangs or crashes if
 * that file does not fit, so this function checks the limits first. This call is collective. */
static bool can_use_win_allocate(const struct open_state *open_state)
{
    const size_t length = open_state->node_length;
    const bool needs_file = open_state->node->size > 1;
    bool fits = (!needs_file || length <= arx_file_size_limit() / 2) &&
                arx_can_map(open_state->window->is_shared ? 2 * length : length);

    for (int i = 0; needs_file && i < ARX_SHARED_FILE_FOLDERS; i++)
        fits = fits && arx_folder_can_hold(arx_shared_file_folder(i), length);
    if (arx_quirks.win_allocate_needs_communicator)
        fits &= can_duplicate(open_state->group->comm);
    return arx_mpi_all(fits, open_state->group->comm);
}

/* Maps the node's memory from MPI_Win_allocate a second time, at an address that all ranks of the
 * node agree on. The library uses only this second mapping, because MPI's own mapping has a
 * different address in each rank. */
static bool map_allocated_parts_again(const struct open_state *open_state)
{
    struct arx_window *window = open_state->window;
    const struct arx_group *node = open_state->node;
    char **parts = arx_new((size_t)node->size, sizeof *parts);

    for (int neighbour = 0; neighbour < node->size; neighbour++) {
        const int member = arx_group_rank_of(open_state->group, node->world_ranks[neighbour]);
        MPI_Aint size = 0;
        int unit;
        void *base = NULL;

        if (MPI_Win_shared_query(window->rma, member, &size, &unit, &base) != MPI_SUCCESS ||
            size <= 0 || base == NULL)
            arx_reason_set(open_state->why,
                           "MPI_Win_shared_query does not map a window from MPI_Win_allocate");
        parts[neighbour] = (char *)arx_round_up_to_pages((uintptr_t)base);
    }
    const bool is_mapped = arx_node_all(node, !arx_reason_is_set(open_state->why)) &&
                           arx_node_memory_open_shared(&window->node_memory, node,
                                                       open_state->lengths, parts, open_state->why);

    window->own.base = (uintptr_t)window->node_memory.own_part;
    free(parts);
    return is_mapped;
}

/* Opens a window whose memory comes from MPI_Win_allocate. */
static void open_with_win_allocate(const struct open_state *open_state)
{
    struct arx_window *window = open_state->window;

    if (!make_mpi_window(open_state) ||
        (window->is_shared && !map_allocated_parts_again(open_state)))
        return;
    /* Release the pages at close only if MPI notices madvise. MPI might reuse this memory later,
     * and must then know that the pages have been replaced. */
    window->releases_own_part = open_state->node->size > 1 && arx_quirks.notices_madvise;
    commit_own_memory(open_state);
}

static void attach_to_server(struct arx_window *window, struct arx_reason *why)
{
    const struct arx_node_memory *memory = &window->node_memory;
    const struct arx_window_part part = {memory->descriptor, memory->offset_in_file,
                                         part_and_tail_bytes(window), memory->file_length};

    window->is_attached = window->server->attach(part, &window->own.key, why);
    if (!window->is_attached)
        arx_reason_set(why, "the server of rank %d cannot map its memory", arx_world.rank);
}

/* Opens a window whose memory the library maps itself. */
static void open_with_own_mapping(const struct open_state *open_state)
{
    struct arx_window *window = open_state->window;
    struct arx_node_memory *memory = &window->node_memory;
    const bool is_mapped =
        window->is_shared ? arx_node_memory_open_shared(memory, open_state->node,
                                                        open_state->lengths, NULL, open_state->why)
                          : arx_node_memory_open_alone(memory, open_state->own_length,
                                                       open_state->kind.is_served, open_state->why);

    if (is_mapped) {
        window->own.base = (uintptr_t)memory->own_part;
        window->releases_own_part = memory->descriptor >= 0;
        commit_own_memory(open_state);
    }
    if (is_mapped && !arx_reason_is_set(open_state->why) && open_state->kind.is_served)
        attach_to_server(window, open_state->why);
    arx_node_memory_close_file(memory);
    if (open_state->kind.has_rma && arx_all_succeeded(open_state->group, open_state->why))
        make_mpi_window(open_state);
}

/* If MPI has pinned a sparse window on any member, this function makes the window non-sparse on all
 * members, because pinned pages must never be released. A member knows that MPI has pinned its part
 * if all the pages have memory behind them, although the library has committed none. This call is
 * collective. */
static void commit_all_if_pinned(const struct open_state *open_state)
{
    struct arx_window *window = open_state->window;
    const bool is_pinned = own_part(window) != NULL && window->own.size > 0 &&
                           arx_pages_are_backed(own_part(window), window->own.size);

    if (arx_mpi_all(!is_pinned, open_state->group->comm))
        return;
    window->is_sparse = false;
    if (own_part(window) != NULL && !arx_reason_is_set(open_state->why))
        commit_own_memory(open_state);
}

/* Copies the gathered table of members into the window's memory. Ranks that share memory also share
 * this table, and each of them writes the same bytes, so that no rank has to wait for another. A
 * rank skips pages that are already correct, to avoid contention for their cache lines. */
static void store_member_table(const struct open_state *open_state, const char *members,
                               size_t bytes)
{
    struct arx_window *window = open_state->window;
    char *end = window->is_shared ? window->node_memory.start + window->node_memory.length
                                  : own_part(window) + open_state->own_length;
    char *table = end - open_state->table_length;

    for (size_t at = 0; at < bytes; at += arx_page_size()) {
        const size_t length = arx_min(bytes - at, arx_page_size());

        if (memcmp(table + at, members + at, length) != 0)
            memcpy(table + at, members + at, length);
    }
    window->members = (const struct arx_member *)table;
}

/* Gathers every member's entry into the window's table of members, and returns whether all members
 * have opened the window. A member that has failed sends an entry whose base is 0. The all-gather
 * is also a barrier: after it, every member has zeroed its tail and attached its part to its
 * server. */
static bool exchange_members(const struct open_state *open_state)
{
    const struct arx_group *group = open_state->group;
    struct arx_member *members = arx_new((size_t)group->size, sizeof *members);
    bool all_succeeded = true;

    if (!arx_reason_is_set(open_state->why))
        members[group->rank] = open_state->window->own;
    atomic_thread_fence(memory_order_seq_cst);
    ARX_MPI_COLLECTIVE(MPI_Allgather, MPI_IN_PLACE, 0, MPI_BYTE, members, sizeof *members, MPI_BYTE,
                       group->comm);
    for (int member = 0; member < group->size; member++)
        all_succeeded &= members[member].base != 0;
    if (all_succeeded)
        store_member_table(open_state, (const char *)members,
                           (size_t)group->size * sizeof *members);
    else
        arx_all_succeeded(group, open_state->why);
    free(members);
    return all_succeeded;
}

static bool open_within_limits(const struct open_state *open_state)
{
    if (open_state->kind.is_allocated && can_use_win_allocate(open_state))
        open_with_win_allocate(open_state);
    else
        open_with_own_mapping(open_state);
    if (open_state->window->is_sparse && open_state->window->rma != MPI_WIN_NULL)
        commit_all_if_pinned(open_state);
    return exchange_members(open_state);
}

bool arx_window_open(struct arx_window *window, struct arx_window_kind kind, size_t bytes,
                     struct arx_reason *why)
{
    struct open_state open_state = {.window = window,
                                    .kind = kind,
                                    .group = window->group,
                                    .node = arx_group_on_node(window->group),
                                    .memory_lock = ARX_NO_HOST_LOCK,
                                    .why = why};

    bytes = arx_min(bytes, IMPOSSIBLE_SIZE);
    *window =
        (struct arx_window){.group = window->group,
                            .own = {.size = arx_round_up_to_pages(bytes),
                                    .padding = (uint16_t)(arx_round_up_to_pages(bytes) - bytes)},
                            .server = window->server,
                            .is_sparse = window->is_sparse,
                            .is_shared = kind.is_shared && open_state.node->size > 1,
                            .rma = MPI_WIN_NULL,
                            .node_memory = ARX_NO_NODE_MEMORY};
    arx_reason_clear(why);
    exchange_lengths(&open_state);
    const bool is_open = check_resource_limits(&open_state) && open_within_limits(&open_state);

    if (!is_open)
        arx_window_close(window);
    arx_host_unlock(&open_state.memory_lock);
    free(open_state.lengths);
    return is_open;
}

void arx_window_close(struct arx_window *window)
{
    if (window->rma != MPI_WIN_NULL)
        ARX_MPI_WITH(ARX_NO_PEER, MPI_Win_unlock_all, window->rma);
    if (window->is_attached)
        window->server->detach(window->own.key);
    if (window->releases_own_part)
        arx_pages_release(own_part(window), window->own.size);
    if (window->rma != MPI_WIN_NULL) {
        ARX_MPI_COLLECTIVE(MPI_Win_free, &window->rma);
        arx_counted_comm_release(window->comm);
    }
    arx_node_memory_close(&window->node_memory);
    arx_registrations_drop_stale(arx_world.comm);
}
