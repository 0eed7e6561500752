/* How a hidden rank learns that the ranks it serves have finished, or have died. Each of those
 * ranks shares a *liveness socket* with it. A rank that has finished sends one byte and closes its
 * end. If a rank dies, however that happens, the kernel closes its end and no byte arrives. */
#pragma once

#include "os/descriptors.h"

/* Makes a liveness socket, sends one end to the server at `to`, and returns the other. On failure
 * it returns -1 and sets errno. */
int arx_liveness_socket_offer(const struct arx_descriptor_socket_address *to);

/* Tells the server that the caller has finished, and closes the caller's end. */
void arx_liveness_socket_release(int liveness_socket);

/* The server's ends of the liveness sockets of all the ranks that it serves. */
struct arx_liveness_sockets {
    struct pollfd *ends;
    size_t held;     /* the number of ranks that have neither finished nor died */
    bool has_broken; /* some rank has died */
};

/* Waits for `count` ranks to offer their sockets. On failure it returns false and sets errno. */
bool arx_liveness_sockets_accept(struct arx_liveness_sockets *liveness_sockets,
                                 struct arx_descriptor_socket *descriptor_socket, size_t count);

/* Brings `held` and `has_broken` up to date, without waiting. */
void arx_liveness_sockets_check(struct arx_liveness_sockets *liveness_sockets);

void arx_liveness_sockets_close(struct arx_liveness_sockets *liveness_sockets);
