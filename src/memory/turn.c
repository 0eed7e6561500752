/* Disjoint groups have no communicator in common, and may not even share an ARMCI world, so the
 * kernel keeps the turn: it is a name among the abstract sockets. That leaves no file behind, and
 * ends with its holder. Nothing listens or connects. */
#include "memory/turn.h"

#include "base/clock.h"
#include "base/settings.h"
#include "procs/quirks.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define FIRST_PAUSE_NS ((size_t)200000)
#define LONGEST_PAUSE_NS ((size_t)20000000)

static uint64_t hash_of(const char *text)
{
    uint64_t hash = 0;

    for (; *text != '\0'; text++)
        hash = arx_hash_step(hash, (unsigned char)*text);
    return hash;
}

static uint64_t this_host(void)
{
    char name[MPI_MAX_PROCESSOR_NAME];
    int length;

    ARX_MPI(MPI_Get_processor_name, name, &length);
    return hash_of(name);
}

/* By host and not by node, or a group's simulated nodes would keep each other waiting. */
static bool speaks_for_host(const struct arx_group *group, uint64_t host)
{
    uint64_t *hosts = arx_new((size_t)group->size, sizeof *hosts);
    int first = 0;

    ARX_MPI_COLLECTIVE(MPI_Allgather, &host, 1, MPI_UINT64_T, hosts, 1, MPI_UINT64_T, group->comm);
    while (hosts[first] != host)
        first++;
    free(hosts);
    return first == group->rank;
}

/* False only if another group has the name: where sockets are forbidden, nobody waits. */
static bool try_to_bind(struct arx_turn *turn, uint64_t host)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "armci.%u.%" PRIx64 ".%" PRIx64,
             getuid(), hash_of(arx_settings_job_name()), host);
    turn->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return turn->socket < 0 ||
           bind(turn->socket, (const struct sockaddr *)&address, sizeof address) == 0 ||
           errno != EADDRINUSE;
}

/* By chance, so that two groups which each got some of the hosts fall out of step. */
static void pause_together(const struct arx_group *group, size_t longest_ns)
{
    const size_t now_ns = (size_t)(arx_clock_now() * 1e9);

    if (group->rank == 0)
        arx_clock_sleep(1e-9 * (double)(now_ns * (size_t)getpid() % longest_ns));
    ARX_MPI_COLLECTIVE(MPI_Barrier, group->comm);
}

static bool has_rivals(const struct arx_group *group)
{
    int job_size;

    ARX_MPI(MPI_Comm_size, MPI_COMM_WORLD, &job_size);
    return arx_quirks.windows_collide && group->size < job_size;
}

struct arx_turn arx_turn_take(const struct arx_group *group)
{
    struct arx_turn turn = {.socket = -1};
    struct arx_wait wait;

    if (!has_rivals(group))
        return turn;
    const uint64_t host = this_host();
    const bool speaks = speaks_for_host(group, host);

    arx_wait_begin(&wait, "another group to finish making its window", ARX_NO_PEER);
    /* All hosts or none: to keep some while waiting for the rest could deadlock. */
    for (size_t pause = FIRST_PAUSE_NS;
         !arx_mpi_all(!speaks || try_to_bind(&turn, host), group->comm);
         pause = arx_min(2 * pause, LONGEST_PAUSE_NS)) {
        arx_turn_end(&turn);
        pause_together(group, pause);
    }
    arx_wait_end(&wait);
    return turn;
}

void arx_turn_end(struct arx_turn *turn)
{
    if (turn->socket >= 0)
        close(turn->socket);
    turn->socket = -1;
}
