/* Arenas: windows that allocations are carved from. A slice has the same offset on every member,
 * so the members keep identical books without talking. */
#ifndef ARX_ARENA_H
#define ARX_ARENA_H

#include "memory/intervals.h"
#include "memory/window.h"

struct arx_arena {
    struct arx_window window;
    size_t capacity; /* the largest member's size */
    bool is_greeted; /* by arx_rma_greet_members */
    bool is_pool;    /* otherwise it was cut to fit one allocation */
    struct arx_intervals slices;
    struct arx_arena *next;
};

/* Oldest first. Only collective calls, which one thread makes at a time, use this list. */
ARX_EXTERN struct arx_arena *arx_arenas;

/* By world rank: its arenas, by the addresses that the caller knows them by. An interval's index
 * is that rank's place in the arena's group. */
ARX_EXTERN struct arx_intervals *arx_arenas_by_rank;

/* The world's kind, and that of any group that needs RMA. */
ARX_EXTERN enum arx_window_kind arx_arena_kind;

void arx_arenas_start(enum arx_window_kind kind);

/* Collective. Releases whatever is left. */
void arx_arenas_stop(void);

/* Collective. Finds or makes room for a slice that holds sizes[member] bytes, or returns NULL. */
struct arx_arena *arx_arena_find_room(struct arx_group *group, const size_t *sizes, size_t largest,
                                      size_t *offset, struct arx_reason *why);

/* Collective. Gives an arena that has just lost its last slice back, or keeps it as the spare. */
void arx_arena_retire(struct arx_arena *arena);

#endif
