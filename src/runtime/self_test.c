#include "runtime/self_test.h"

#include "procs/group.h"
#include "transfer/fence.h"
#include "transfer/transfer.h"

/* In the self-test, each rank's memory has one slot of two longs for every rank that may write to
 * it. */
#define SLOT_BYTES ((int)sizeof(long[2]))

size_t arx_self_test_bytes(void)
{
    return (size_t)arx_world.size * SLOT_BYTES;
}

/* Returns the next rank after the caller, wrapping around, that is on the caller's node if
 * `on_node` is true, or on another node if it is false. Returns -1 if there is no such rank. */
static int next_rank(bool on_node)
{
    for (int step = 1; step <= arx_world.size; step++) {
        const int rank = (arx_world.rank + step) % arx_world.size;

        if (arx_world_is_on_node(rank) == on_node)
            return rank;
    }
    return -1;
}

static bool slot_is_correct(const long *slot, int sender)
{
    return slot[0] == sender + 1L && slot[1] == 3 * (sender + 1L);
}

static bool write_and_read_back(const struct arx_allocation *slots, int proc)
{
    const long rank_value = arx_world.rank + 1L;
    char *slot = arx_allocation_base(slots, proc) + (size_t)arx_world.rank * SLOT_BYTES;
    long first[2] = {rank_value, rank_value};
    long added[2] = {0, 2 * rank_value};
    long seen[2] = {0, 0};

    arx_transfer_bytes((struct arx_transfer_args){ARX_PUT, proc, first, slot, .handle = NULL},
                       SLOT_BYTES);
    arx_transfer_bytes(
        (struct arx_transfer_args){ARX_ACC, proc, added, slot, .scale = arx_scale_one(ARX_LONG)},
        SLOT_BYTES);
    /* Fence before the get, so that the get can go by RMA. While the accumulate is pending at a
     * server, the get would be sent to that server too, and RMA gets would go untested. */
    arx_fence(proc);
    arx_transfer_bytes((struct arx_transfer_args){ARX_GET, proc, slot, seen, .handle = NULL},
                       SLOT_BYTES);
    return slot_is_correct(seen, arx_world.rank);
}

/* Each rank writes to its slots on other ranks and reads them back. The owners of the slots then
 * also check the data by plain loads, because a faulty window that applies a wrong offset would
 * still read back what was written. */
bool arx_self_test_passes(const struct arx_allocation *slots)
{
    MPI_Comm comm = arx_world.comm;
    long *mine = (long *)arx_allocation_base(slots, arx_world.rank);
    const int neighbours[] = {next_rank(true), next_rank(false)};
    int unverified_writes = 0;
    bool is_correct = true;

    memset(mine, 0, arx_self_test_bytes());
    atomic_thread_fence(memory_order_seq_cst);
    ARX_MPI_COLLECTIVE(MPI_Barrier, comm);
    for (size_t i = 0; i < ARX_COUNT_OF(neighbours); i++)
        if (neighbours[i] >= 0) {
            is_correct &= write_and_read_back(slots, neighbours[i]);
            unverified_writes++;
        }
    is_correct = arx_mpi_all(is_correct, comm);
    atomic_thread_fence(memory_order_seq_cst);
    for (int sender = 0; sender < arx_world.size; sender++)
        unverified_writes -= slot_is_correct(&mine[2L * sender], sender);
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &unverified_writes, 1, MPI_INT, MPI_SUM, comm);
    return is_correct && unverified_writes == 0;
}
