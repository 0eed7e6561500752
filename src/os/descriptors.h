/* Passing file descriptors between the processes of one node, over abstract Unix sockets. That
 * leaves no file behind and crosses user, PID and mount namespaces, but not network namespaces.
 * Both ends must run as the same user, and the sender must know the descriptor socket's secret.
 * Every function that fails sets errno. */
#pragma once

#include "base/compiler.h"

/* Plain data, to be sent by MPI. */
struct arx_descriptor_socket_address {
    uint64_t name;      /* any user can list the names of sockets */
    uint64_t secret[2]; /* never leaves the job */
};

struct arx_descriptor_socket {
    struct arx_descriptor_socket_address address;
    int socket; /* -1 when closed; readable, for poll, when something has arrived */
};

bool arx_descriptor_socket_open(struct arx_descriptor_socket *descriptor_socket);

/* Also drops whatever has not been received. Harmless after a failed open. */
void arx_descriptor_socket_close(struct arx_descriptor_socket *descriptor_socket);

/* Sends a copy of `descriptor` with a note of `bytes` bytes. Once this returns, a receive finds it.
 * It never waits: errno is EAGAIN if the descriptor socket is full, which any user of the node can
 * cause. */
bool arx_descriptor_send(const struct arx_descriptor_socket_address *to, int descriptor,
                         const void *note, size_t bytes);

/* The next descriptor whose note is `bytes` long, for the caller to close, or -1. errno is EAGAIN
 * if there is none and `wait` is false. Messages from strangers are dropped. */
int arx_descriptor_receive(struct arx_descriptor_socket *descriptor_socket, void *note,
                           size_t bytes, bool wait);

/* What to tell the user after one of these has failed with that errno. */
const char *arx_descriptor_socket_cure(int error);

/* Of a connected Unix socket. Sets errno if not. */
bool arx_peer_is_same_user(int connection);
