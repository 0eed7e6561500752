/* A process takes the lock by binding an abstract Unix socket to a name, because the kernel gives
 * each name to only one socket at a time. The lock cannot use MPI, because the competing processes
 * may belong to disjoint groups, or even to different ARMCI worlds, and share no communicator.
 *
 * Any user of the host can bind any name, and must not be able to block the job by doing so. Each
 * lock therefore has several names. A process listens on the first free name. It holds the lock if
 * it then finds that no process of the same user is listening on any of the other names. */
#include "os/host_lock.h"

#include "base/clock.h"
#include "base/settings.h"
#include "os/descriptors.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define NAMES_PER_LOCK 4

/* A socket whose backlog is full refuses connections, so its owner cannot be identified. Such a
 * socket is assumed to belong to this user until it has been full for this many seconds. The
 * library's own sockets never stay full that long. */
#define MAX_FULL_BACKLOG_SECONDS 120.0

static struct sockaddr_un address_of(const char *name, uint64_t host, int number)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
             "armci.%s.%u.%" PRIx64 ".%" PRIx64 ".%d", name, getuid(),
             arx_hash_text(arx_settings_job_name()), host, number);
    return address;
}

/* Returns whether a process of the caller's user is listening at `address`. `*full_since` keeps,
 * from one call to the next, the time at which the socket's backlog was first found full, or 0 if
 * the backlog is not full. */
static bool is_held_by_same_user(const struct sockaddr_un *address, double *full_since)
{
    const int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const bool is_connected =
        connect(connection, (const struct sockaddr *)address, sizeof *address) == 0;
    const bool is_full = !is_connected && errno == EAGAIN;
    const bool is_same_user = is_connected && arx_peer_is_same_user(connection);

    close(connection);
    *full_since = !is_full ? 0 : *full_since > 0 ? *full_since : arx_clock_now();
    return is_full ? arx_clock_now() < *full_since + MAX_FULL_BACKLOG_SECONDS : is_same_user;
}

bool arx_host_try_lock(struct arx_host_lock *lock, const char *name, uint64_t host)
{
    static double full_since[NAMES_PER_LOCK];
    bool has_competitor = false;
    int own_number = 0;

    lock->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (; lock->socket >= 0 && own_number < NAMES_PER_LOCK; own_number++) {
        const struct sockaddr_un address = address_of(name, host, own_number);

        if (bind(lock->socket, (const struct sockaddr *)&address, sizeof address) == 0) {
            full_since[own_number] = 0;
            break;
        }
        if (is_held_by_same_user(&address, &full_since[own_number]))
            return false;
    }
    if (lock->socket < 0 || listen(lock->socket, SOMAXCONN) != 0)
        return true;
    for (int other = 0; other < NAMES_PER_LOCK; other++) {
        const struct sockaddr_un address = address_of(name, host, other);

        has_competitor |= other != own_number && is_held_by_same_user(&address, &full_since[other]);
    }
    return !has_competitor;
}

void arx_host_unlock(struct arx_host_lock *lock)
{
    if (lock->socket >= 0)
        close(lock->socket);
    lock->socket = -1;
}
