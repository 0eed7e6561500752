/* Disjoint groups have no communicator in common, and may not even share an ARMCI world. The lock
 * is therefore the name of an abstract Unix socket, which the kernel gives to one process at a
 * time.
 *
 * Any user of the host can take any name, and must not be able to block us that way. So a lock has
 * several names. A process listens on the first that is free. It has the lock if it then finds no
 * process of its own user listening on any of the others. */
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

#define NAMES 4

/* We cannot connect to a socket whose backlog is full, and so cannot tell whose it is. None of ours
 * stays full for this many seconds, so after that time it counts as another user's. */
#define LONGEST_FULL 120.0

static struct sockaddr_un address_of(const char *name, uint64_t host, int number)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
             "armci.%s.%u.%" PRIx64 ".%" PRIx64 ".%d", name, getuid(),
             arx_hash_text(arx_settings_job_name()), host, number);
    return address;
}

/* Whether a process of this user listens at the address. `full_since` remembers when its backlog
 * was first found full. */
static bool is_ours(const struct sockaddr_un *address, double *full_since)
{
    const int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const bool is_connected =
        connect(connection, (const struct sockaddr *)address, sizeof *address) == 0;
    const bool is_full = !is_connected && errno == EAGAIN;
    const bool is_same_user = is_connected && arx_peer_is_same_user(connection);

    close(connection);
    *full_since = !is_full ? 0 : *full_since > 0 ? *full_since : arx_clock_now();
    return is_full ? arx_clock_now() < *full_since + LONGEST_FULL : is_same_user;
}

bool arx_host_try_lock(struct arx_host_lock *lock, const char *name, uint64_t host)
{
    static double full_since[NAMES];
    bool has_rival = false;
    int mine = 0;

    lock->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (; lock->socket >= 0 && mine < NAMES; mine++) {
        const struct sockaddr_un address = address_of(name, host, mine);

        if (bind(lock->socket, (const struct sockaddr *)&address, sizeof address) == 0) {
            full_since[mine] = 0;
            break;
        }
        if (is_ours(&address, &full_since[mine]))
            return false;
    }
    if (lock->socket < 0 || listen(lock->socket, SOMAXCONN) != 0)
        return true;
    for (int other = 0; other < NAMES; other++) {
        const struct sockaddr_un address = address_of(name, host, other);

        has_rival |= other != mine && is_ours(&address, &full_since[other]);
    }
    return !has_rival;
}

void arx_host_unlock(struct arx_host_lock *lock)
{
    if (lock->socket >= 0)
        close(lock->socket);
    lock->socket = -1;
}
