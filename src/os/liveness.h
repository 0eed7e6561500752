/* How a process learns that others of its node have finished with it, or have ended. Each of those
 * holds one end of a socket, which the kernel closes however the process ends. */
#pragma once

#include "os/descriptors.h"

/* Sends the other end to a descriptor socket, and returns the caller's; or -1, with errno. */
int arx_liveness_socket_offer(const struct arx_descriptor_socket_address *to);

/* Says that the caller has finished, and closes its end. */
void arx_liveness_socket_release(int liveness_socket);

struct arx_liveness_sockets {
    struct pollfd *ends;
    size_t held; /* that are neither released nor broken */
    bool has_broken;
};

/* Takes `count` liveness sockets that have been offered. False, with errno, if it cannot. */
bool arx_liveness_sockets_accept(struct arx_liveness_sockets *liveness_sockets,
                                 struct arx_descriptor_socket *descriptor_socket, size_t count);

/* Brings `held` and `has_broken` up to date. Never waits. */
void arx_liveness_sockets_check(struct arx_liveness_sockets *liveness_sockets);

void arx_liveness_sockets_close(struct arx_liveness_sockets *liveness_sockets);
