/* The RMA path. Its functions need arx_rma_lock, and leave their operations in flight. */
#ifndef ARX_RMA_H
#define ARX_RMA_H

#include "path/datatypes.h"
#include "path/dirty.h"

/* A transfer on its way through this path. */
struct arx_rma {
    enum arx_op op;
    struct arx_scale scale;
    struct arx_place place;
    bool needs_local_flush; /* set once any of its operations does */
};

/* One MPI operation of a transfer. */
struct arx_rma_operation {
    void *origin;
    bool is_staged;
    struct arx_layout origin_layout;
    size_t offset;
    struct arx_reach reach;
    struct arx_layout target_layout;
};

static inline struct arx_element arx_rma_element(const struct arx_rma *rma)
{
    return rma->op == ARX_ACC ? arx_element_of(rma->scale.type) : arx_element_byte();
}

/* Needs arx_dirty_throttle first, and no flush since the origin was staged. */
struct arx_pending *arx_rma_issue(struct arx_rma *rma, const struct arx_rma_operation *operation);

/* Makes the transfer's later operations land after its earlier ones, where they overlap. */
void arx_rma_separate(const struct arx_rma *rma);

/* Whether the transfer may use derived datatypes, given its setting of the method. */
bool arx_rma_may_use_datatypes(const struct arx_rma *rma, long long method, size_t row_bytes);

void arx_rma_move_shape(struct arx_rma *rma, size_t offset, char *local,
                        const struct arx_shape *shape);

/* Issues the leading segments of a list that lie in the place, up to a bound; returns how many.
 * `*covered` grows to cover the addresses that this transfer has written so far. */
struct arx_cover {
    uintptr_t low, high;
};
#define ARX_NOTHING_COVERED ((struct arx_cover){UINTPTR_MAX, 0})
size_t arx_rma_move_segments(struct arx_rma *rma, void *const *remote, void *const *local,
                             size_t count, size_t bytes, struct arx_cover *covered);

/* Collective, for a new window that queues: takes the locks that it would otherwise wait for at
 * each target's first operation, ARMCI_Test's probe among them. Needs no arx_rma_lock. */
void arx_rma_greet_members(const struct arx_window *window);

/* Complete at the target on return. Returns the old content. `only_atomics` promises that no load,
 * store, put or get ever touches the word. */
long arx_rma_rmw(const struct arx_place *place, size_t offset, struct arx_rmw rmw,
                 bool only_atomics);

#endif
