/* This module passes file descriptors between the processes of one node. The receiver opens a
 * *descriptor socket*, which is an abstract Unix socket. Such a socket leaves no file behind, and
 * works across user, PID and mount namespaces, but not across network namespaces.
 *
 * The sender must run as the same user as the receiver, and must know the random secret in the
 * socket's address. Every function that fails sets errno. */
#pragma once

#include "base/compiler.h"

/* This struct holds all that a sender needs to reach a descriptor socket. It contains no pointers,
 * so MPI can send it as bytes. */
struct arx_descriptor_socket_address {
    /* The socket's name is not secret, because any user can list the node's sockets. */
    uint64_t name;
    /* Only the job's processes know the secret. A sender includes it in each message. */
    uint64_t secret[2];
};

struct arx_descriptor_socket {
    struct arx_descriptor_socket_address address;
    /* The socket's file descriptor, or -1 if the socket is closed. poll reports the descriptor as
     * readable when a message has arrived. */
    int socket;
};

bool arx_descriptor_socket_open(struct arx_descriptor_socket *descriptor_socket);

/* Closes the socket, and drops any messages that have not been received. This function may also be
 * called after arx_descriptor_socket_open has failed. */
void arx_descriptor_socket_close(struct arx_descriptor_socket *descriptor_socket);

/* Sends a copy of `descriptor`, together with `bytes` bytes of data from `note`. The function never
 * waits. When it returns true, the message is already queued at the receiver. If the receiver's
 * queue is full, the function fails with EAGAIN; any user of the node can fill that queue. */
bool arx_descriptor_send(const struct arx_descriptor_socket_address *to, int descriptor,
                         const void *note, size_t bytes);

/* Receives the next message, copies its data into `note`, and returns its descriptor, which the
 * caller must close. Returns -1 on failure; errno is EAGAIN if no message has arrived and `wait` is
 * false. A message is dropped if it comes from another user, lacks the secret, or has a note that
 * is not `bytes` bytes long. */
int arx_descriptor_receive(struct arx_descriptor_socket *descriptor_socket, void *note,
                           size_t bytes, bool wait);

/* Returns advice to print for the user after a function of this module has failed with errno equal
 * to `error`. */
const char *arx_descriptor_error_advice(int error);

/* Returns whether the process at the other end of a connected Unix socket runs as the same user as
 * the caller. Sets errno if the result is false. */
bool arx_peer_is_same_user(int connection);
