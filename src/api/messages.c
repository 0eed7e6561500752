/* This file defines the public calls that return the caller's rank and the number of ranks, and the
 * calls that send and receive messages. */
#include "api/entry.h"

#include "procs/messages.h"
#include "runtime/lifecycle.h"

/* Returns the number of ranks. If the library is not running, the number comes from MPI, because
 * programs that start MPI themselves may ask for it before ARMCI_Init. */
static int rank_count(void)
{
    int size = arx_world.size;

    if (!arx_world.running)
        ARX_MPI(MPI_Comm_size, arx_message_world(false), &size);
    return size;
}

static int peer_argument(int peer, const char *name)
{
    if (peer < 0 || peer >= rank_count())
        arx_fail_bad_argument("%s is %d, but the ranks are 0 to %d", name, peer, rank_count() - 1);
    return peer;
}

int parmci_msg_me(void)
{
    int rank = arx_world.rank;

    ARX_ENTER();
    if (!arx_world.running)
        ARX_MPI(MPI_Comm_rank, arx_message_world(false), &rank);
    return rank;
}

int parmci_msg_nproc(void)
{
    ARX_ENTER();
    return rank_count();
}

void parmci_msg_snd(int tag, void *buf, int len, int to)
{
    ARX_ENTER();
    ARX_PROFILED(ARX_ACTIVITY_MESSAGE,
                 arx_message_send(arx_message_world(true), tag, buf, len, peer_argument(to, "to")));
}

void parmci_msg_rcv(int tag, void *buf, int capacity, int *len, int from)
{
    ARX_ENTER();
    ARX_PROFILED(ARX_ACTIVITY_MESSAGE,
                 arx_message_receive(arx_message_world(true), tag, buf, capacity, len,
                                     peer_argument(from, "from")));
}

int parmci_msg_rcvany(int tag, void *buf, int capacity, int *len)
{
    int sender;

    ARX_ENTER();
    ARX_PROFILED(ARX_ACTIVITY_MESSAGE,
                 sender = arx_message_receive(arx_message_world(true), tag, buf, capacity, len,
                                              MPI_ANY_SOURCE));
    return sender;
}

ARX_DEFINE_PUBLIC_NAMES(ARX_MESSAGE_CALLS)
