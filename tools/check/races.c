/* Trials in which ranks race. A faulty MPI fails only now and then, so each is repeated. */
#include "check.h"

/* Catches a flush that returns before the data has landed. */
bool small_puts_arrive(enum placement placement)
{
    const int proc = partner_of(me, placement);
    bool right = true;

    for (int round = 0; has_another_round(round, 60); round++) {
        const long first = (round + 1L) * CELLS;

        for (int cell = 0; cell < CELLS; cell++)
            ARMCI_NbPutValueLong(first + cell, cells_of(me, proc) + cell, proc, NULL);
        ARMCI_AllFence();
        armci_msg_barrier();
        for (int sender = 0; sender < nproc; sender++)
            if (partner_of(sender, placement) == me)
                for (int cell = CELLS - 1; cell >= 0; cell--)
                    right &= cells_of(sender, me)[cell] == first + cell;
    }
    return right;
}

/* Adds 1 to the counter on `target`, in a way that may depend on `turn`. */
typedef void increment_function(int target, int turn);

/* Every rank counts on its partner and on itself, so that remote and local updates meet. */
static bool no_increment_is_lost(enum placement placement, increment_function *increment)
{
    enum { TURNS = 20 };
    const int targets[] = {partner_of(me, placement), me};
    long balance = 0;

    *counter_on(me) = 0;
    ARMCI_Barrier();
    for (int round = 0; has_another_round(round, 25); round++)
        for (int turn = 0; turn < TURNS; turn++, balance++)
            increment(targets[(turn + me) % 2], turn / 2 + me);
    ARMCI_Barrier();
    balance -= *counter_on(me);
    armci_msg_lgop(&balance, 1, "+");
    return balance == 0;
}

static void accumulate_one(int target)
{
    long one = 1;

    ARMCI_Acc(ARMCI_ACC_LNG, &one, &one, counter_on(target), sizeof one, target);
}

static void fetch_and_add_or_accumulate(int target, int turn)
{
    long old;

    if (turn % 2 == 0)
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &old, counter_on(target), 1, target);
    else
        accumulate_one(target);
}

/* The network card may do the contiguous one, and the target's processor the strided one. */
static void accumulate_either_way(int target, int turn)
{
    long terms[] = {1, 0};

    if (turn % 2 == 0)
        ARMCI_AccS(ARMCI_ACC_LNG, terms, terms, (int[]){8}, counter_on(target), (int[]){16},
                   (int[]){8, 2}, 1, target);
    else
        accumulate_one(target);
}

/* This layout makes a faulty flush most likely to show. The counter is on a node's first rank,
 * whose neighbours read it without that rank's help, while the mutex is on another node. */
static void increment_under_mutex(int target, int turn)
{
    const int owner = node_of(target);
    const int remote = partner_of(owner, BETWEEN_NODES);
    const int host = remote != NO_PARTNER ? remote : partner_of(owner, WITHIN_NODE);

    (void)turn;
    ARMCI_Lock(0, host);
    ARMCI_PutValueLong(ARMCI_GetValueLong(counter_on(owner), owner) + 1, counter_on(owner), owner);
    ARMCI_Unlock(0, host);
}

bool fetch_and_add_is_atomic(enum placement placement)
{
    return no_increment_is_lost(placement, fetch_and_add_or_accumulate);
}

bool accumulates_are_atomic(enum placement placement)
{
    return no_increment_is_lost(placement, accumulate_either_way);
}

bool mutexes_work(enum placement placement)
{
    return no_increment_is_lost(placement, increment_under_mutex);
}

/* Catches windows that get the same memory. A group has two neighbours from one node, or from each.
 */
bool groups_get_own_memory(enum placement placement)
{
    const int pair = node_rank_of(me) / 2;
    const int color = placement == BETWEEN_NODES ? pair : rank_on(node_of(me), 2 * pair);
    void **bases = ARMCI_Malloc_local(nproc * (long)sizeof *bases);
    ARMCI_Group world;
    ARMCI_Group group;
    bool right = true;
    int rank;

    ARMCI_Group_get_world(&world);
    ARMCIX_Group_split(&world, color, me, &group);
    ARMCI_Group_rank(&group, &rank);
    for (int round = 0; has_another_round(round, 200); round++) {
        const bool allocated = ARMCI_Malloc_group(bases, sizeof(long), &group) == 0;

        if (allocated)
            *(long *)bases[rank] = me;
        armci_msg_barrier();
        right &= allocated && *(long *)bases[rank] == me;
        if (allocated)
            ARMCI_Free_group(bases[rank], &group);
    }
    ARMCI_Group_free(&group);
    ARMCI_Free_local(bases);
    return right;
}
