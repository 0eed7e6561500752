/* Passing file descriptors between the processes of one node, over abstract Unix sockets. That
 * leaves no file behind and crosses user, PID and mount namespaces, but not network namespaces.
 * Both ends must run as the same user, and the sender must know the descriptor socket's secret.
 * Every function that fails sets errno. */
#pragma once

#include "base/compiler.h"

/* What a sender needs to know. It holds no pointers, so MPI can carry it as bytes. */
struct arx_descriptor_socket_address {
    uint64_t name;      /* public, since any user can list the node's sockets */
    uint64_t secret[2]; /* known only within the job */
};

struct arx_descriptor_socket {
    struct arx_descriptor_socket_address address;
    int socket; /* -1 when closed; poll reports it readable when a message has arrived */
};

bool arx_descriptor_socket_open(struct arx_descriptor_socket *descriptor_socket);

/* Closing drops any messages that have not been received. It is harmless after a failed open. */
void arx_descriptor_socket_close(struct arx_descriptor_socket *descriptor_socket);

/* Sends a copy of `descriptor`, with a note of `bytes` bytes. Once this has returned, the receiver
 * can find the message. It never waits. If the receiver's socket is full, which any user of the
 * node can cause, it fails with EAGAIN. */
bool arx_descriptor_send(const struct arx_descriptor_socket_address *to, int descriptor,
                         const void *note, size_t bytes);

/* Returns the next descriptor, which the caller must close, or -1. If none has arrived and `wait`
 * is false, errno is EAGAIN. A message is dropped if it comes from another user, lacks the secret,
 * or has a note that is not `bytes` long. */
int arx_descriptor_receive(struct arx_descriptor_socket *descriptor_socket, void *note,
                           size_t bytes, bool wait);

/* Advice for the user, after one of these functions has failed with errno `error`. */
const char *arx_descriptor_socket_cure(int error);

/* Whether the other end of a connected Unix socket runs as our user. If not, errno is set. */
bool arx_peer_is_same_user(int connection);
