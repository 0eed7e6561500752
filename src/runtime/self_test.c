#include "runtime/self_test.h"

#include "procs/group.h"
#include "transfer/fence.h"
#include "transfer/transfer.h"

/* Every rank has a slot of two longs in the memory of every other rank. */
#define SLOT_BYTES ((int)sizeof(long[2]))

size_t arx_self_test_bytes(void)
{
    return (size_t)arx_world.size * SLOT_BYTES;
}

/* The next rank after the caller that is on its node, or that is not; -1 if there is none. */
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

    arx_transfer_bytes((struct arx_transfer_args){ARX_PUT, proc, first, slot, .handle = NULL},
                       SLOT_BYTES);
    arx_transfer_bytes(
        (struct arx_transfer_args){ARX_ACC, proc, added, slot, .scale = arx_scale_one(ARX_LONG)},
        SLOT_BYTES);
    /* Without this fence the get would follow the accumulate to a server, and RMA gets would go
     * untested. */
    arx_fence(proc);
    arx_transfer_bytes((struct arx_transfer_args){ARX_GET, proc, slot, seen, .handle = NULL},
                       SLOT_BYTES);
    return slot_is_right(seen, arx_world.rank);
}

/* A window that applies a wrong offset would still read back what it wrote. So the owners also
 * check their own slots by plain loads. */
bool arx_self_test_passes(const struct arx_allocation *slots)
{
    MPI_Comm comm = arx_world.comm;
    long *mine = (long *)arx_allocation_base(slots, arx_world.rank);
    const int neighbours[] = {next_rank(true), next_rank(false)};
    int missing = 0;
    bool right = true;

    memset(mine, 0, arx_self_test_bytes());
    atomic_thread_fence(memory_order_seq_cst);
    ARX_MPI_COLLECTIVE(MPI_Barrier, comm);
    for (size_t i = 0; i < ARX_COUNT_OF(neighbours); i++)
        if (neighbours[i] >= 0) {
            right &= write_and_read_back(slots, neighbours[i]);
            missing++;
        }
    right = arx_mpi_all(right, comm);
    atomic_thread_fence(memory_order_seq_cst);
    for (int sender = 0; sender < arx_world.size; sender++)
        missing -= slot_is_right(&mine[2L * sender], sender);
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &missing, 1, MPI_INT, MPI_SUM, comm);
    return right && missing == 0;
}
