/* This module implements the blocking point-to-point messages of armci_msg_snd and armci_msg_rcv. A
 * rank may send a message to itself before it receives the message, without deadlock. */
#pragma once

#include "procs/mpi_calls.h"

void arx_message_send(MPI_Comm comm, int tag, const void *data, int bytes, int to);

/* Receives a message into `data`, stores its length in `*bytes`, and returns the sender's rank.
 * `from` may be MPI_ANY_SOURCE, and `bytes` may be NULL. */
int arx_message_receive(MPI_Comm comm, int tag, void *data, int capacity, int *bytes, int from);

/* Frees the messages that the caller has sent to itself and has never received. */
void arx_messages_discard(void);
