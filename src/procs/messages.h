/* The blocking point-to-point messages of armci_msg_snd and armci_msg_rcv. A rank may send to
 * itself before it receives. */
#pragma once

#include "procs/mpi_calls.h"

void arx_message_send(MPI_Comm comm, int tag, const void *data, int bytes, int to);

/* `from` may be MPI_ANY_SOURCE, and `bytes` NULL. Returns the sender. */
int arx_message_receive(MPI_Comm comm, int tag, void *data, int capacity, int *bytes, int from);

/* Drops what the caller sent to itself and never received. */
void arx_messages_discard(void);
