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

/* No machine has this much. Larger requests are cut down to it, so that sums cannot overflow. */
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
 * Each member provides memory for its part and its tail. The last of the members that share memory
 * also provides the pages for their table of members, behind its tail. */
struct opening {
    struct arx_window *window;
    struct arx_window_kind kind;
    struct arx_group *group;
    const struct arx_group *node; /* the members on the caller's node */
    size_t *lengths;              /* the bytes that each member of `node` provides */
    size_t own_length, node_length, table_length;
    struct arx_host_lock memory_lock;
    struct arx_reason *why;
};

static char *own_part(const struct arx_window *window)
{
    return (char *)window->own.base;
}

static size_t part_and_tail(const struct arx_window *window)
{
    return window->own.size + arx_whole_pages(ARX_WINDOW_TAIL);
}

static void exchange_lengths(struct opening *opening)
{
    const struct arx_group *node = opening->node;
    const bool holds_table = !opening->window->is_shared || node->rank == node->size - 1;

    opening->table_length =
        arx_whole_pages((size_t)opening->group->size * sizeof(struct arx_member));
    opening->own_length =
        part_and_tail(opening->window) + (holds_table ? opening->table_length : 0);
    opening->lengths = arx_new((size_t)node->size, sizeof *opening->lengths);
    arx_node_allgather(node, &opening->own_length, sizeof(size_t), opening->lengths);
    for (int member = 0; member < node->size; member++)
        opening->node_length += opening->lengths[member];
}

/* Checks that the window fits the limits. If the network card cannot pin it, the window does
 * without RMA where there are servers. This call is collective. */
static bool admit(struct opening *opening)
{
    static bool has_warned;
    struct arx_group *group = opening->group;
    const size_t bytes = opening->own_length;

    if (opening->kind.has_rma && !arx_admit_pinning(group, bytes, opening->why)) {
        if (!opening->kind.is_served && !arx_quirks.survives_pin_limit)
            return false;
        if (group->rank == 0 && !has_warned)
            arx_warn("ulimit -l is too low for the network card to reach all arrays, so some go "
                     "%s; raise it to unlimited on every node",
                     opening->kind.is_served ? "through the servers" : "by messages");
        has_warned = true;
        arx_reason_clear(opening->why);
        if (opening->kind.is_served)
            opening->kind.has_rma = false;
    }
    const size_t of_neighbours = opening->window->is_shared ? opening->node_length - bytes : 0;

    return opening->window->is_sparse ||
           arx_admit_memory(group, bytes, of_neighbours, &opening->memory_lock, opening->why);
}

/* Puts memory behind what the caller provides, except for the part itself if that is sparse. */
static void commit_own_memory(const struct opening *opening)
{
    const struct arx_window *window = opening->window;
    const size_t skipped = window->is_sparse ? window->own.size : 0;

    if (window->is_sparse && window->is_shared)
        arx_pages_keep_small(window->node_memory.start, window->node_memory.length);
    else if (window->is_sparse)
        arx_pages_keep_small(own_part(window), opening->own_length);
    madvise(own_part(window), opening->own_length, MADV_DODUMP);
    /* If MPI has pinned the memory it is there already, and must not count against limits twice. */
    if ((window->rma != MPI_WIN_NULL &&
         arx_pages_are_backed(own_part(window), opening->own_length)) ||
        arx_pages_commit_huge(own_part(window) + skipped, opening->own_length - skipped,
                              arx_world.node_size, opening->why))
        memset(own_part(window) + window->own.size, 0, ARX_WINDOW_TAIL);
}

static bool name_begins_with(MPI_Win rma, const char *prefix)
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

    if (arx_quirks.threads_stop_windows && arx_world.is_thread_multiple &&
        !arx_world.all_are_threaded)
        arx_fail("%s failed, since only some ranks have MPI_THREAD_MULTIPLE; give "
                 "ARMCI_PROGRESS_THREAD to every node (mpiexec -x ARMCI_PROGRESS_THREAD)",
                 function);
    ARX_MPI(MPI_Error_string, code, text, &length);
    arx_explain(why, "%s failed on rank %d: %.*s", function, arx_world.rank,
                (int)arx_min(strcspn(text, "\n"), 160), text);
}

/* Stores a new MPI window in ours, and begins the epoch that lasts for its life. */
static void adopt_mpi_window(struct arx_window *window, MPI_Win rma, const char *function,
                             struct arx_reason *why)
{
    int *model;
    int found;

    window->rma = rma;
    window->comm = arx_counted_comm_hold(window->group->comm_owner);
    window->defers_operations = name_begins_with(rma, arx_quirks.deferring_windows);
    window->connects_lazily = name_begins_with(rma, arx_quirks.lazy_windows);
    for (size_t i = 0; i < ARX_COUNT_OF(arx_quirks.blocking_windows); i++)
        window->accumulate_blocks |= name_begins_with(rma, arx_quirks.blocking_windows[i]);
    ARX_MPI(MPI_Win_set_errhandler, rma, MPI_ERRORS_RETURN);
    ARX_MPI_WITH(ARX_NO_PEER, MPI_Win_lock_all, MPI_MODE_NOCHECK, rma);
    ARX_MPI(MPI_Win_get_attr, rma, MPI_WIN_MODEL, &model, &found);
    if (!found || *model != MPI_WIN_UNIFIED)
        arx_explain(why, "%s gives MPI_WIN_SEPARATE, but ARMCI needs the unified memory model",
                    function);
}

/* Makes the MPI window over the caller's part. If there is no part yet, MPI allocates one. This
 * call is collective, and all members return the same. */
static bool make_mpi_window(const struct opening *opening)
{
    struct arx_window *window = opening->window;
    const bool allocates = own_part(window) == NULL;
    const char *function = allocates ? "MPI_Win_allocate" : "MPI_Win_create";
    /* MPI promises no alignment, hence the extra page. The cache line keeps the size from being
     * whole pages, for which MPICH would call msync on each page of the node's window. */
    const size_t allocated_bytes = opening->own_length + arx_page_size() + ARX_CACHE_LINE;
    struct arx_host_lock lock = arx_quirks.windows_collide
                                    ? arx_hosts_lock(opening->group, "window", INFINITY)
                                    : ARX_NO_HOST_LOCK;
    MPI_Info hints;
    MPI_Win rma = MPI_WIN_NULL;
    char *base = own_part(window);

    /* We order operations by flushing, so MPI need not order accumulates. */
    ARX_MPI(MPI_Info_create, &hints);
    ARX_MPI(MPI_Info_set, hints, "accumulate_ordering", "none");
    const int code =
        allocates ? ARX_MPI_TRY(ARX_NO_PEER, MPI_Win_allocate, (MPI_Aint)allocated_bytes, 1, hints,
                                opening->group->comm, &base, &rma)
                  : ARX_MPI_TRY(ARX_NO_PEER, MPI_Win_create, base, (MPI_Aint)part_and_tail(window),
                                1, hints, opening->group->comm, &rma);

    ARX_MPI(MPI_Info_free, &hints);
    arx_counter_add(ARX_COLLECTIVES, 1);
    if (code != MPI_SUCCESS)
        explain_mpi_failure(code, function, opening->why);
    /* A window that only some members have got is dropped, because it can never be freed. */
    const bool all_have_it = arx_all_succeeded(opening->group, opening->why);

    arx_host_unlock(&lock);
    if (!all_have_it)
        return false;
    adopt_mpi_window(window, rma, function, opening->why);
    window->own.base = arx_whole_pages((uintptr_t)base);
    window->own.displacement = (uint16_t)(own_part(window) - base);
    return true;
}

/* Whether MPI has a communicator left. This call is collective. */
static bool can_duplicate(MPI_Comm comm)
{
    MPI_Comm copy;
    const bool can = ARX_MPI_TRY(ARX_NO_PEER, MPI_Comm_dup, comm, &copy) == MPI_SUCCESS;

    arx_counter_add(ARX_COLLECTIVES, 1);
    if (can)
        ARX_MPI(MPI_Comm_free, &copy);
    return can;
}

/* MPI_Win_allocate puts the parts of a node's ranks in one file that all of them map. It adds its
 * own state to that file, and hangs or crashes if the file does not fit. This call is collective.
 */
static bool can_use_win_allocate(const struct opening *opening)
{
    const size_t length = opening->node_length;
    const bool needs_file = opening->node->size > 1;
    bool fits = (!needs_file || length <= arx_largest_file() / 2) &&
                arx_can_map(opening->window->is_shared ? 2 * length : length);

    for (int i = 0; needs_file && i < ARX_SHARED_FILE_FOLDERS; i++)
        fits = fits && arx_folder_can_hold(arx_shared_file_folder(i), length);
    if (arx_quirks.allocate_needs_communicator)
        fits &= can_duplicate(opening->group->comm);
    return arx_mpi_all(fits, opening->group->comm);
}

/* MPI maps the node's parts at a different address in each rank. So we map the same pages again, at
 * an address that the ranks agree on, and use only that mapping. */
static bool map_allocated_parts_again(const struct opening *opening)
{
    struct arx_window *window = opening->window;
    const struct arx_group *node = opening->node;
    char **parts = arx_new((size_t)node->size, sizeof *parts);

    for (int neighbour = 0; neighbour < node->size; neighbour++) {
        const int member = arx_group_rank_of(opening->group, node->world_ranks[neighbour]);
        MPI_Aint size = 0;
        int unit;
        void *base = NULL;

        if (MPI_Win_shared_query(window->rma, member, &size, &unit, &base) != MPI_SUCCESS ||
            size <= 0 || base == NULL)
            arx_explain(opening->why,
                        "MPI_Win_shared_query does not map a window from MPI_Win_allocate");
        parts[neighbour] = (char *)arx_whole_pages((uintptr_t)base);
    }
    const bool is_mapped = arx_node_all(node, !arx_reason_is_set(opening->why)) &&
                           arx_node_memory_open_shared(&window->node_memory, node, opening->lengths,
                                                       parts, opening->why);

    window->own.base = (uintptr_t)window->node_memory.own_part;
    free(parts);
    return is_mapped;
}

/* Opens a window whose memory comes from MPI. */
static void open_allocated(const struct opening *opening)
{
    struct arx_window *window = opening->window;

    if (!make_mpi_window(opening) || (window->is_shared && !map_allocated_parts_again(opening)))
        return;
    /* MPI might reuse this memory, and must then know that its pages have been replaced. */
    window->releases_own_part = opening->node->size > 1 && arx_quirks.notices_madvise;
    commit_own_memory(opening);
}

static void attach_to_server(struct arx_window *window, struct arx_reason *why)
{
    const struct arx_node_memory *memory = &window->node_memory;
    const struct arx_window_part part = {memory->descriptor, memory->offset_in_file,
                                         part_and_tail(window), memory->file_length};

    window->is_attached = window->server->attach(part, &window->own.key, why);
    if (!window->is_attached)
        arx_explain(why, "the server of rank %d cannot map its memory", arx_world.rank);
}

/* Opens a window whose memory the library maps itself. */
static void open_mapped(const struct opening *opening)
{
    struct arx_window *window = opening->window;
    struct arx_node_memory *memory = &window->node_memory;
    const bool is_mapped = window->is_shared
                               ? arx_node_memory_open_shared(memory, opening->node,
                                                             opening->lengths, NULL, opening->why)
                               : arx_node_memory_open_alone(memory, opening->own_length,
                                                            opening->kind.is_served, opening->why);

    if (is_mapped) {
        window->own.base = (uintptr_t)memory->own_part;
        window->releases_own_part = memory->descriptor >= 0;
        commit_own_memory(opening);
    }
    if (is_mapped && !arx_reason_is_set(opening->why) && opening->kind.is_served)
        attach_to_server(window, opening->why);
    arx_node_memory_close_file(memory);
    if (opening->kind.has_rma && arx_all_succeeded(opening->group, opening->why))
        make_mpi_window(opening);
}

/* An MPI that pins a window puts memory behind all of it. Pinned pages must never be released, so
 * such a window cannot be sparse on any member. This call is collective. */
static void fill_if_pinned(const struct opening *opening)
{
    struct arx_window *window = opening->window;
    const bool is_pinned = own_part(window) != NULL && window->own.size > 0 &&
                           arx_pages_are_backed(own_part(window), window->own.size);

    if (arx_mpi_all(!is_pinned, opening->group->comm))
        return;
    window->is_sparse = false;
    if (own_part(window) != NULL && !arx_reason_is_set(opening->why))
        commit_own_memory(opening);
}

/* Neighbours write the same bytes into their common table, so none has to wait for another.
 * Comparing first keeps them from fighting over its cache lines. */
static void store_members(const struct opening *opening, const char *members, size_t bytes)
{
    struct arx_window *window = opening->window;
    char *end = window->is_shared ? window->node_memory.start + window->node_memory.length
                                  : own_part(window) + opening->own_length;
    char *table = end - opening->table_length;

    for (size_t at = 0; at < bytes; at += arx_page_size()) {
        const size_t length = arx_min(bytes - at, arx_page_size());

        if (memcmp(table + at, members + at, length) != 0)
            memcpy(table + at, members + at, length);
    }
    window->members = (const struct arx_member *)table;
}

/* Gathers the table of members, in which a member that has failed has no base. The gather is also
 * the barrier after which every tail is zeroed and every part attached. */
static bool exchange_members(const struct opening *opening)
{
    const struct arx_group *group = opening->group;
    struct arx_member *members = arx_new((size_t)group->size, sizeof *members);
    bool all_succeeded = true;

    if (!arx_reason_is_set(opening->why))
        members[group->rank] = opening->window->own;
    atomic_thread_fence(memory_order_seq_cst);
    ARX_MPI_COLLECTIVE(MPI_Allgather, MPI_IN_PLACE, 0, MPI_BYTE, members, sizeof *members, MPI_BYTE,
                       group->comm);
    for (int member = 0; member < group->size; member++)
        all_succeeded &= members[member].base != 0;
    if (all_succeeded)
        store_members(opening, (const char *)members, (size_t)group->size * sizeof *members);
    else
        arx_all_succeeded(group, opening->why);
    free(members);
    return all_succeeded;
}

static bool open_admitted(const struct opening *opening)
{
    if (opening->kind.is_allocated && can_use_win_allocate(opening))
        open_allocated(opening);
    else
        open_mapped(opening);
    if (opening->window->is_sparse && opening->window->rma != MPI_WIN_NULL)
        fill_if_pinned(opening);
    return exchange_members(opening);
}

bool arx_window_open(struct arx_window *window, struct arx_window_kind kind, size_t bytes,
                     struct arx_reason *why)
{
    struct opening opening = {.window = window,
                              .kind = kind,
                              .group = window->group,
                              .node = arx_group_on_node(window->group),
                              .memory_lock = ARX_NO_HOST_LOCK,
                              .why = why};

    bytes = arx_min(bytes, IMPOSSIBLE_SIZE);
    *window = (struct arx_window){.group = window->group,
                                  .own = {.size = arx_whole_pages(bytes),
                                          .padding = (uint16_t)(arx_whole_pages(bytes) - bytes)},
                                  .server = window->server,
                                  .is_sparse = window->is_sparse,
                                  .is_shared = kind.is_shared && opening.node->size > 1,
                                  .rma = MPI_WIN_NULL,
                                  .node_memory = ARX_NO_NODE_MEMORY};
    arx_reason_clear(why);
    exchange_lengths(&opening);
    const bool is_open = admit(&opening) && open_admitted(&opening);

    if (!is_open)
        arx_window_close(window);
    arx_host_unlock(&opening.memory_lock);
    free(opening.lengths);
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
