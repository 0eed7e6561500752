/* This module opens a new connection for each message. It does not use a datagram socket, because
 * Linux may limit the queue of a datagram socket to as few as ten messages. */
#include "os/descriptors.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define LISTEN_BACKLOG 1024

/* A message consists of the receiver's secret followed by the sender's note. One file descriptor is
 * attached as control data. */
struct message {
    struct msghdr header;
    struct iovec parts[2];
    uint64_t secret[2];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void init_message(struct message *message, const void *note, size_t bytes)
{
    *message = (struct message){
        .header = {.msg_iov = message->parts,
                   .msg_iovlen = ARX_COUNT_OF(message->parts),
                   .msg_control = message->control,
                   .msg_controllen = CMSG_LEN(sizeof(int))},
        .parts = {{message->secret, sizeof message->secret}, {(void *)note, bytes}}};
}

static struct sockaddr_un socket_address(const struct arx_descriptor_socket_address *address)
{
    struct sockaddr_un result = {.sun_family = AF_UNIX};

    snprintf(result.sun_path + 1, sizeof result.sun_path - 1, "armci.descriptors.%" PRIx64,
             address->name);
    return result;
}

static void close_keeping_errno(int descriptor)
{
    const int error = errno;

    if (descriptor >= 0)
        close(descriptor);
    errno = error;
}

/* Comparing the user ids is correct even across containers, because the kernel translates the
 * peer's user id into the caller's user namespace. */
bool arx_peer_is_same_user(int connection)
{
    struct ucred peer;
    socklen_t length = sizeof peer;

    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0)
        return false;
    errno = EACCES;
    return peer.uid == geteuid();
}

bool arx_descriptor_socket_open(struct arx_descriptor_socket *descriptor_socket)
{
    *descriptor_socket = (struct arx_descriptor_socket){.socket = -1};
    /* Choose the socket's name and secret at random. The system call is made directly, because
     * glibc has no getrandom function before version 2.25. */
    if (syscall(SYS_getrandom, &descriptor_socket->address, sizeof descriptor_socket->address, 0) <
        0)
        return false;
    const struct sockaddr_un address = socket_address(&descriptor_socket->address);

    descriptor_socket->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor_socket->socket >= 0 &&
        bind(descriptor_socket->socket, (const struct sockaddr *)&address, sizeof address) == 0 &&
        listen(descriptor_socket->socket, LISTEN_BACKLOG) == 0)
        return true;
    arx_descriptor_socket_close(descriptor_socket);
    return false;
}

void arx_descriptor_socket_close(struct arx_descriptor_socket *descriptor_socket)
{
    close_keeping_errno(descriptor_socket->socket);
    descriptor_socket->socket = -1;
}

bool arx_descriptor_send(const struct arx_descriptor_socket_address *to, int descriptor,
                         const void *note, size_t bytes)
{
    const struct sockaddr_un address = socket_address(to);
    const int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct message message;

    if (connection < 0)
        return false;
    init_message(&message, note, bytes);
    memcpy(message.secret, to->secret, sizeof message.secret);
    struct cmsghdr *control = (struct cmsghdr *)message.control;
    control->cmsg_len = CMSG_LEN(sizeof descriptor);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(control), &descriptor, sizeof descriptor);

    const bool sent = TEMP_FAILURE_RETRY(connect(connection, (const struct sockaddr *)&address,
                                                 sizeof address)) == 0 &&
                      arx_peer_is_same_user(connection) &&
                      TEMP_FAILURE_RETRY(sendmsg(connection, &message.header, MSG_NOSIGNAL)) >= 0;

    close_keeping_errno(connection);
    return sent;
}

/* Reads one message from `connection`, and returns the attached descriptor, or -1 on failure. errno
 * is then EACCES if the message does not come from this job. */
static int read_message(const struct arx_descriptor_socket *descriptor_socket, int connection,
                        void *note, size_t bytes)
{
    struct message message;
    int descriptor = -1;

    if (!arx_peer_is_same_user(connection))
        return -1;
    init_message(&message, note, bytes);
    const long length =
        TEMP_FAILURE_RETRY(recvmsg(connection, &message.header, MSG_CMSG_CLOEXEC | MSG_TRUNC));
    if (length < 0)
        return -1;
    const struct cmsghdr *control = CMSG_FIRSTHDR(&message.header);
    if (control != NULL && control->cmsg_type == SCM_RIGHTS)
        memcpy(&descriptor, CMSG_DATA(control), sizeof descriptor);
    if ((size_t)length != sizeof message.secret + bytes ||
        memcmp(message.secret, descriptor_socket->address.secret, sizeof message.secret) != 0) {
        errno = EACCES;
        close_keeping_errno(descriptor);
        return -1;
    }
    /* Set errno for the case that `descriptor` is still -1. A valid message lacks its descriptor
     * only if the kernel dropped it because this process has too many open files. */
    errno = EMFILE;
    return descriptor;
}

int arx_descriptor_receive(struct arx_descriptor_socket *descriptor_socket, void *note,
                           size_t bytes, bool wait)
{
    /* If the caller must not wait, give up after a bounded number of rejected messages. Otherwise
     * another user could keep the caller in this loop by connecting again and again. No earlier
     * message is missed, because the socket queues at most LISTEN_BACKLOG + 1 connections. */
    for (int rejected = 0; wait || rejected <= LISTEN_BACKLOG + 1;) {
        const int connection = accept4(descriptor_socket->socket, NULL, NULL, SOCK_CLOEXEC);

        if (connection >= 0) {
            const int descriptor = read_message(descriptor_socket, connection, note, bytes);

            close_keeping_errno(connection);
            if (descriptor >= 0 || errno != EACCES)
                return descriptor;
            rejected += !wait;
        } else if (errno == EAGAIN && wait) {
            poll(&(struct pollfd){.fd = descriptor_socket->socket, .events = POLLIN}, 1, -1);
        } else {
            return -1;
        }
    }
    errno = EAGAIN;
    return -1;
}

const char *arx_descriptor_error_advice(int error)
{
    return error == EMFILE || error == ENFILE || error == ETOOMANYREFS
               ? "raise ulimit -n"
               : "the two must share a user and a network namespace";
}
