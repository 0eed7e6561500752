/* This module tells a hidden rank (an MPI rank that acts only as a server) when the ranks that it
 * serves have finished or died. Each served rank is connected to the server by a socket pair,
 * called a *liveness socket*. A rank that has finished sends one byte and closes its end. If a rank
 * dies for any reason, the kernel closes its end, and no byte arrives. */
#pragma once

#include "os/descriptors.h"

/* Creates a liveness socket, sends one end to the server at `to`, and returns the caller's end. On
 * failure, the function returns -1 and sets errno. */
int arx_liveness_socket_offer(const struct arx_descriptor_socket_address *to);

/* Tells the server that the caller has finished, and closes the caller's end. */
void arx_liveness_socket_release(int liveness_socket);

/* This struct holds the server's ends of the liveness sockets of all the ranks that it serves. */
struct arx_liveness_sockets {
    struct pollfd *ends;
    size_t held;      /* the number of ranks that have neither finished nor died */
    bool a_rank_died; /* true if some rank has died */
};

/* Waits until `count` ranks have sent their liveness sockets with arx_liveness_socket_offer. On
 * failure, the function returns false and sets errno. */
bool arx_liveness_sockets_accept(struct arx_liveness_sockets *liveness_sockets,
                                 struct arx_descriptor_socket *descriptor_socket, size_t count);

/* Checks, without waiting, which ranks have finished or died, and updates the fields `held` and
 * `a_rank_died`. */
void arx_liveness_sockets_check(struct arx_liveness_sockets *liveness_sockets);

void arx_liveness_sockets_close(struct arx_liveness_sockets *liveness_sockets);
