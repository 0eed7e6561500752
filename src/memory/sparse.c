#include "memory/sparse.h"

#include "os/pages.h"
#include "procs/registrations.h"

/* When an allocation smaller than a page needs a new page, up to this many bytes get memory at
 * once, so that the next small allocations need no system call. */
#define COMMIT_AHEAD_BYTES (64 * ARX_KIB)

/* A run of consecutive pages, from page number `first` up to but not including `end`. */
struct run {
    size_t first, end;
};

static size_t pages_for(size_t bytes)
{
    return arx_round_up_to_pages(bytes) >> __builtin_ctzl(arx_page_size());
}

static size_t page_of(size_t offset)
{
    return offset >> __builtin_ctzl(arx_page_size());
}

static size_t bytes_of(struct run run)
{
    return (run.end - run.first) * arx_page_size();
}

static char *address_of(const struct arx_member *part, struct run run)
{
    return (char *)part->base + run.first * arx_page_size();
}

/* Returns the pages that hold a slice's data. The guard bytes at the end of the slice are left out,
 * because they are never touched and so need no memory. */
static struct run pages_of(const struct arx_extent *slice)
{
    const size_t data = slice->length > 0 ? slice->length - ARX_GUARD_BYTES : 0;

    return (struct run){page_of(slice->start), pages_for(slice->start + data)};
}

/* Returns the first page in the run `within` whose bit in the bitmap `bits` equals `value`, or
 * `within.end` if there is no such page. */
static size_t find_bit(const uint64_t *bits, struct run within, bool value)
{
    for (size_t page = within.first; page < within.end; page = (page | 63) + 1) {
        const uint64_t matches = (value ? bits[page / 64] : ~bits[page / 64]) >> page % 64;

        if (matches != 0)
            return arx_min(page + (size_t)__builtin_ctzl(matches), within.end);
    }
    return within.end;
}

/* Finds the first run of pages in `rest` whose bits equal `value`, and stores it in `run`. The
 * function flips those bits, and advances the start of `rest` to the end of the run. It returns
 * false if there is no such run. */
static bool flip_next_run(uint64_t *bits, struct run *rest, bool value, struct run *run)
{
    run->first = find_bit(bits, *rest, value);
    run->end = find_bit(bits, (struct run){run->first, rest->end}, !value);
    for (size_t page = run->first; page < run->end; page++)
        bits[page / 64] ^= UINT64_C(1) << page % 64;
    rest->first = run->end;
    return run->first < run->end;
}

bool arx_sparse_add(struct arx_arena *arena, const struct arx_extent *slice, struct arx_reason *why)
{
    if (!arena->window.is_sparse)
        return false;
    struct run rest = pages_of(slice);

    arx_arenas.sparse_needed_bytes += bytes_of(rest);
    if (find_bit(arena->committed, rest, false) == rest.end)
        return false;
    if (slice->length <= arx_page_size())
        rest.end = pages_for(arx_min(slice->start + COMMIT_AHEAD_BYTES, slice->gap_end));
    for (struct run run; flip_next_run(arena->committed, &rest, false, &run);) {
        /* Count the pages as held even if committing them fails. Their bits are already set, so the
         * next arx_sparse_trim will subtract them from the count. */
        arx_arena_set_held(arena, arena->held + bytes_of(run));
        if (!arx_reason_is_set(why))
            arx_pages_commit(address_of(&arena->window.own, run), bytes_of(run),
                             arx_world.node_size, why);
    }
    return true;
}

void arx_sparse_remove(const struct arx_arena *arena, const struct arx_extent *slice)
{
    if (arena->window.is_sparse)
        arx_arenas.sparse_needed_bytes -= bytes_of(pages_of(slice));
}

/* Releases the committed pages between `slice` and the next slice, with one system call. */
static void release_gap_after(struct arx_arena *arena, const struct arx_extent *slice)
{
    struct run rest = {pages_of(slice).end, page_of(slice->gap_end)};
    struct run idle = {SIZE_MAX, 0};
    size_t released = 0;

    for (struct run run; flip_next_run(arena->committed, &rest, true, &run);) {
        idle = (struct run){arx_min(idle.first, run.first), run.end};
        released += bytes_of(run);
    }
    if (released == 0)
        return;
    arx_pages_release(address_of(&arena->window.own, idle), bytes_of(idle));
    arx_arena_set_held(arena, arena->held - released);
    arena->has_released_pages = true;
}

void arx_sparse_trim(struct arx_arena *arena)
{
    if (!arena->window.is_sparse)
        return;
    for (const struct arx_extent *slice = &arena->slices.head; slice != NULL;
         slice = arx_extents_next(slice))
        release_gap_after(arena, slice);
}

void arx_sparse_trim_all(void)
{
    for (struct arx_arena *arena = arx_arenas.oldest; arena != NULL; arena = arena->newer)
        arx_sparse_trim(arena);
    arx_registrations_drop_stale(arx_world.comm);
}

void arx_sparse_forget_old_pages(const struct arx_arena *arena, int member, size_t start,
                                 size_t bytes)
{
    const struct arx_member *part = &arena->window.members[member];
    const size_t end = arx_min(start + arx_max(bytes, COMMIT_AHEAD_BYTES), part->size);
    const struct run run = {page_of(start), pages_for(end)};

    /* Drop the pages from the caller's page table; their contents stay. MPI intercepts the madvise
     * call that does so, and removes the range from its registration cache. */
    arx_pages_unmap_shared(address_of(part, run), bytes_of(run));
}
