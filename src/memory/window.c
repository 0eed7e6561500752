#include "memory/window.h"

#include "base/locks.h"
#include "base/settings.h"
#include "memory/admission.h"
#include "memory/sizing.h"
#include "os/limits.h"
#include "os/pages.h"
#include "procs/group.h"
#include "procs/hosts_lock.h"
#include "procs/quirks.h"
#include "procs/registrations.h"
#include "procs/shared_files.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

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

/* One attempt at a window. */
struct opening {
    struct arx_window *window;
    struct arx_group *group;
    const size_t *sizes;
    struct arx_member *mine;
    char **my_pages;
    struct arx_reason *why;
    struct arx_window_kind kind;
    struct arx_host_lock memory_lock;
};

static size_t with_tail(size_t size)
{
    return size + arx_whole_pages(ARX_WINDOW_TAIL);
}

static size_t length_of(const struct arx_member *member)
{
    return with_tail(member->size);
}

static bool is_neighbour(const struct arx_group *group, int member)
{
    return arx_world_is_on_node(group->world_ranks[member]);
}

static char **mapping_of(const struct opening *opening, int neighbour)
{
    return &opening->window->mapped[arx_world.node_ranks[opening->group->world_ranks[neighbour]]];
}

/* Of the parts on the caller's node. Saturates far enough below SIZE_MAX to be rounded up. */
static size_t node_length(const struct opening *opening)
{
    size_t length = 0;

    for (int member = 0; member < opening->group->size; member++)
        if (is_neighbour(opening->group, member))
            length = arx_min(length + arx_min(with_tail(opening->sizes[member]), PTRDIFF_MAX),
                             PTRDIFF_MAX);
    return length;
}

/* Collective. For MPIs that confuse windows which are made at the same time. */
static struct arx_host_lock lock_window_creation(const struct arx_group *group)
{
    return arx_quirks.windows_collide ? arx_hosts_lock(group, "window", INFINITY)
                                      : ARX_NO_HOST_LOCK;
}

static void commit_own_part(const struct opening *opening)
{
    const struct arx_member *mine = opening->mine;
    const size_t skipped = opening->window->is_sparse ? mine->size : 0;

    if (arx_pages_commit_huge(*opening->my_pages + skipped, length_of(mine) - skipped,
                              arx_world.node_size, opening->why))
        memset(*opening->my_pages + mine->size, 0, ARX_WINDOW_TAIL);
}

/* Otherwise every rank's core file would hold the whole node's arrays. */
static void keep_out_of_core_dumps(const char *start, size_t bytes)
{
    const uintptr_t first_page = (uintptr_t)start & ~(arx_page_size() - 1);

    madvise((void *)first_page, (uintptr_t)start + bytes - first_page, MADV_DONTDUMP);
}

static bool name_begins_with(MPI_Win rma, const char *prefix)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;

    ARX_MPI(MPI_Win_get_name, rma, name, &length);
    return prefix != NULL && strncmp(name, prefix, strlen(prefix)) == 0;
}

/* Collective. Takes over the new RMA window if every member has got it. */
static bool adopt(const struct opening *opening, MPI_Win rma, int code, const char *function)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int *model;
    int found;

    arx_counter_add(ARX_COLLECTIVES, 1);
    if (code != MPI_SUCCESS) {
        int length;

        if (arx_quirks.threads_stop_windows && arx_threaded && !arx_world.all_are_threaded)
            arx_fail("%s failed, since only some ranks have MPI_THREAD_MULTIPLE; give "
                     "ARMCI_PROGRESS_THREAD to every node (mpiexec -x ARMCI_PROGRESS_THREAD)",
                     function);
        ARX_MPI(MPI_Error_string, code, text, &length);
        arx_explain(opening->why, "%s failed on rank %d: %.*s", function, arx_world.rank,
                    (int)arx_min(strcspn(text, "\n"), 160), text);
    }
    /* A window that only some ranks have can never be freed. */
    if (!arx_all_succeeded(opening->group, opening->why))
        return false;
    opening->window->rma = rma;
    opening->window->comm = arx_counted_comm_hold(opening->group->comm_owner);
    opening->window->defers_operations = name_begins_with(rma, arx_quirks.deferring_windows);
    opening->window->connects_lazily = name_begins_with(rma, arx_quirks.lazy_windows);
    for (size_t i = 0; i < ARX_COUNT_OF(arx_quirks.blocking_windows); i++)
        opening->window->accumulate_blocks |= name_begins_with(rma, arx_quirks.blocking_windows[i]);
    ARX_MPI(MPI_Win_set_errhandler, rma, MPI_ERRORS_RETURN);
    ARX_MPI_WITH(ARX_NO_PEER, MPI_Win_lock_all, MPI_MODE_NOCHECK, rma);
    ARX_MPI(MPI_Win_get_attr, rma, MPI_WIN_MODEL, &model, &found);
    if (!found || *model != MPI_WIN_UNIFIED)
        arx_explain(opening->why,
                    "%s gives MPI_WIN_SEPARATE, but ARMCI needs the unified memory model",
                    function);
    return true;
}

/* We order operations by flushing, so MPI need not order accumulates. */
static MPI_Info new_hints(void)
{
    MPI_Info hints;

    ARX_MPI(MPI_Info_create, &hints);
    ARX_MPI(MPI_Info_set, hints, "accumulate_ordering", "none");
    return hints;
}

static char *align_to_page(void *base)
{
    return (char *)arx_whole_pages((uintptr_t)base);
}

static void map_neighbours_of_allocated(const struct opening *opening)
{
    for (int member = 0; member < opening->group->size; member++) {
        MPI_Aint size = 0;
        int unit;
        void *base = NULL;

        if (member == opening->group->rank || !is_neighbour(opening->group, member))
            continue;
        if (MPI_Win_shared_query(opening->window->rma, member, &size, &unit, &base) !=
                MPI_SUCCESS ||
            size <= 0 || base == NULL) {
            arx_explain(opening->why,
                        "MPI_Win_shared_query does not map a window from MPI_Win_allocate");
            return;
        }
        *mapping_of(opening, member) = align_to_page(base);
        keep_out_of_core_dumps(base, (size_t)size);
    }
}

/* Collective. Without one, MPICH's MPI_Win_allocate crashes where MPI_Win_create fails. */
static bool has_spare_communicator(MPI_Comm comm)
{
    MPI_Comm spare;
    const bool has_one = ARX_MPI_TRY(ARX_NO_PEER, MPI_Comm_dup, comm, &spare) == MPI_SUCCESS;

    arx_counter_add(ARX_COLLECTIVES, 1);
    if (has_one)
        ARX_MPI(MPI_Comm_free, &spare);
    return has_one;
}

/* Collective. MPI_Win_allocate puts the parts of a node's ranks in one file that all of them map.
 */
static bool can_allocate(const struct opening *opening)
{
    if (!opening->kind.is_allocated)
        return false;
    const size_t on_node = node_length(opening);
    const bool is_shared = on_node > length_of(opening->mine);
    /* MPI adds its own state to the file, and hangs or crashes if that does not fit. */
    bool fits = (!is_shared || on_node <= arx_largest_file() / 2) && arx_can_map(on_node);

    for (int i = 0; is_shared && i < ARX_SHARED_FILE_FOLDERS; i++)
        fits = fits && arx_folder_can_hold(arx_shared_file_folder(i), on_node);
    return arx_mpi_all(has_spare_communicator(opening->group->comm) && fits, opening->group->comm);
}

static bool open_allocated(const struct opening *opening)
{
    struct arx_member *mine = opening->mine;
    /* MPI promises no alignment, hence the page. If the size were whole pages, or with the hint
     * alloc_shared_noncontig, MPICH would call msync for each page of the node's window. */
    const size_t bytes = length_of(mine) + arx_page_size() + ARX_CACHE_LINE;
    MPI_Info hints = new_hints();
    MPI_Win rma = MPI_WIN_NULL;
    char *base = NULL;
    struct arx_host_lock lock = lock_window_creation(opening->group);
    const int code = ARX_MPI_TRY(ARX_NO_PEER, MPI_Win_allocate, (MPI_Aint)bytes, 1, hints,
                                 opening->group->comm, &base, &rma);

    ARX_MPI(MPI_Info_free, &hints);
    const bool adopted = adopt(opening, rma, code, "MPI_Win_allocate");
    arx_host_unlock(&lock);
    if (!adopted)
        return false;
    *opening->my_pages = align_to_page(base);
    mine->displacement = (uint32_t)(*opening->my_pages - base);
    if (opening->kind.is_shared)
        map_neighbours_of_allocated(opening);
    if (opening->window->is_sparse)
        arx_pages_keep_small(*opening->my_pages, length_of(mine));
    /* MPI has backed what it has pinned. */
    if (arx_pages_are_backed(*opening->my_pages, length_of(mine)))
        memset(*opening->my_pages + mine->size, 0, ARX_WINDOW_TAIL);
    else
        commit_own_part(opening);
    return arx_all_succeeded(opening->group, opening->why);
}

static void map_whole_node(const struct opening *opening)
{
    const struct arx_group *group = opening->group;
    struct arx_node_memory *memory = &opening->window->node_memory;

    if (!arx_node_memory_open_shared(memory, group, node_length(opening), opening->kind.is_served,
                                     opening->why))
        return;
    char *next = memory->mapping;
    for (int member = 0; member < group->size; member++)
        if (is_neighbour(group, member)) {
            *mapping_of(opening, member) = next;
            next += with_tail(opening->sizes[member]);
        }
}

static void attach(const struct opening *opening)
{
    struct arx_window *window = opening->window;
    const struct arx_window_part part = {window->node_memory.descriptor,
                                         (size_t)(*opening->my_pages - window->node_memory.mapping),
                                         length_of(opening->mine), window->node_memory.length};

    if (window->server->attach(part, &window->own_key, opening->why))
        window->attached_to = window->server;
    else
        arx_explain(opening->why, "the server of rank %d cannot map its memory", arx_world.rank);
}

static bool open_node_memory(const struct opening *opening)
{
    struct arx_node_memory *memory = &opening->window->node_memory;

    if (opening->kind.is_shared)
        map_whole_node(opening);
    else if (arx_node_memory_open_alone(memory, length_of(opening->mine), opening->kind.is_served,
                                        opening->why))
        *opening->my_pages = memory->mapping;
    if (!arx_reason_is_set(opening->why) && opening->window->is_sparse)
        arx_pages_keep_small(memory->mapping, memory->length);
    if (!arx_reason_is_set(opening->why)) {
        madvise(*opening->my_pages, length_of(opening->mine), MADV_DODUMP);
        commit_own_part(opening);
    }
    if (!arx_reason_is_set(opening->why) && opening->kind.is_served)
        attach(opening);
    arx_node_memory_close_file(memory);
    return arx_all_succeeded(opening->group, opening->why);
}

static bool create_rma_window(const struct opening *opening)
{
    MPI_Info hints = new_hints();
    MPI_Win rma = MPI_WIN_NULL;
    struct arx_host_lock lock = lock_window_creation(opening->group);
    const int code =
        ARX_MPI_TRY(ARX_NO_PEER, MPI_Win_create, *opening->my_pages,
                    (MPI_Aint)length_of(opening->mine), 1, hints, opening->group->comm, &rma);

    ARX_MPI(MPI_Info_free, &hints);
    const bool adopted = adopt(opening, rma, code, "MPI_Win_create");
    arx_host_unlock(&lock);
    return adopted && arx_all_succeeded(opening->group, opening->why);
}

static void exchange_addresses(const struct opening *opening)
{
    const struct arx_group *group = opening->group;
    struct arx_member *all = arx_new((size_t)group->size, sizeof *all);

    opening->mine->owners_base = (uintptr_t)*opening->my_pages;
    opening->mine->key = opening->window->own_key;
    /* The exchange is also a barrier: after it, every member has zeroed its tail. */
    atomic_thread_fence(memory_order_seq_cst);
    ARX_MPI_COLLECTIVE(MPI_Allgather, opening->mine, sizeof *all, MPI_BYTE, all, sizeof *all,
                       MPI_BYTE, group->comm);
    opening->window->member_table =
        arx_member_table_create(group, all, sizeof *all, group->size >= ARX_LARGE_GROUP);
    free(all);
}

/* Collective. What cannot be pinned goes through the servers, if there are any. */
static bool admit(struct opening *opening)
{
    static bool has_warned;
    const struct arx_group *group = opening->group;
    const size_t bytes = length_of(opening->mine);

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
    const size_t of_neighbours =
        opening->kind.is_shared ? node_length(opening) - arx_min(bytes, PTRDIFF_MAX) : 0;

    return opening->window->is_sparse ||
           arx_admit_memory(group, bytes, of_neighbours, &opening->memory_lock, opening->why);
}

static bool open_memory(const struct opening *opening)
{
    if (can_allocate(opening))
        return open_allocated(opening);
    return open_node_memory(opening) && (!opening->kind.has_rma || create_rma_window(opening));
}

/* Collective. Pinned pages must stay, and an MPI that pins a window backs all of it. */
static bool fill_if_pinned(const struct opening *opening)
{
    struct arx_window *window = opening->window;
    const size_t size = opening->mine->size;

    if (!window->is_sparse || window->rma == MPI_WIN_NULL ||
        arx_mpi_all(size == 0 || !arx_pages_are_backed(*opening->my_pages, size),
                    opening->group->comm))
        return true;
    window->is_sparse = false;
    commit_own_part(opening);
    return arx_all_succeeded(opening->group, opening->why);
}

bool arx_window_open(struct arx_window *window, struct arx_window_kind kind, const size_t *sizes,
                     struct arx_reason *why)
{
    *window =
        (struct arx_window){.group = window->group,
                            .mapped = arx_table_new((size_t)arx_world.node_size, sizeof(char *)),
                            .server = window->server,
                            .is_sparse = window->is_sparse,
                            .rma = MPI_WIN_NULL,
                            .node_memory = ARX_NO_NODE_MEMORY};
    struct arx_member mine = {.size = sizes[window->group->rank]};
    struct opening opening = {.window = window,
                              .group = window->group,
                              .sizes = sizes,
                              .mine = &mine,
                              .my_pages = &window->mapped[arx_world.node_ranks[arx_world.rank]],
                              .why = why,
                              .kind = kind,
                              .memory_lock = ARX_NO_HOST_LOCK};

    arx_reason_clear(why);
    const bool opened = admit(&opening) && open_memory(&opening) && fill_if_pinned(&opening);

    if (opened)
        exchange_addresses(&opening);
    else
        arx_window_close(window);
    arx_host_unlock(&opening.memory_lock);
    return opened;
}

void arx_window_close(struct arx_window *window)
{
    if (window->rma != MPI_WIN_NULL) {
        ARX_MPI_WITH(ARX_NO_PEER, MPI_Win_unlock_all, window->rma);
        ARX_MPI_COLLECTIVE(MPI_Win_free, &window->rma);
        arx_counted_comm_release(window->comm);
    }
    if (window->attached_to != NULL)
        window->attached_to->detach(window->own_key);
    arx_node_memory_close(&window->node_memory);
    arx_member_table_destroy(window->member_table);
    arx_table_free(window->mapped);
    arx_registrations_drop_stale(arx_world.comm);
}
