#include "os/liveness.h"

#include "base/alloc.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

int arx_liveness_socket_offer(const struct arx_descriptor_socket_address *to)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    bool sent;

    /* Retry while the server's socket is full. The socket will soon have room again, because the
     * server is receiving from it. */
    while (!(sent = arx_descriptor_send(to, ends[1], NULL, 0)) && errno == EAGAIN)
        usleep(100);
    const int error = errno;

    close(ends[1]);
    if (!sent)
        close(ends[0]);
    errno = error;
    return sent ? ends[0] : -1;
}

void arx_liveness_socket_release(int liveness_socket)
{
    send(liveness_socket, "", 1, MSG_NOSIGNAL);
    close(liveness_socket);
}

bool arx_liveness_sockets_accept(struct arx_liveness_sockets *liveness_sockets,
                                 struct arx_descriptor_socket *descriptor_socket, size_t count)
{
    *liveness_sockets =
        (struct arx_liveness_sockets){.ends = arx_new(count, sizeof *liveness_sockets->ends)};
    while (liveness_sockets->held < count) {
        const int end = arx_descriptor_receive(descriptor_socket, NULL, 0, true);

        if (end < 0)
            return false;
        liveness_sockets->ends[liveness_sockets->held++] =
            (struct pollfd){.fd = end, .events = POLLIN};
    }
    return true;
}

void arx_liveness_sockets_check(struct arx_liveness_sockets *liveness_sockets)
{
    if (poll(liveness_sockets->ends, liveness_sockets->held, 0) <= 0)
        return;
    for (size_t i = liveness_sockets->held; i-- > 0;) {
        struct pollfd *end = &liveness_sockets->ends[i];
        char finish_byte;

        if (end->revents == 0)
            continue;
        liveness_sockets->a_rank_died |= recv(end->fd, &finish_byte, 1, MSG_DONTWAIT) != 1;
        close(end->fd);
        *end = liveness_sockets->ends[--liveness_sockets->held];
    }
}

void arx_liveness_sockets_close(struct arx_liveness_sockets *liveness_sockets)
{
    while (liveness_sockets->held > 0)
        close(liveness_sockets->ends[--liveness_sockets->held].fd);
    free(liveness_sockets->ends);
}
