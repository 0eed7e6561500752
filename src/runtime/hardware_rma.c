#include "runtime/hardware_rma.h"

#include "base/clock.h"

#include "base/settings.h"
#include "os/rdma.h"
#include "procs/quirks.h"
#include "server/thread.h"

#include <string.h>

/* How many seconds the target waits outside MPI for a put to land. A node with an RDMA device waits
 * longer, in case it is loaded. That time is spent in full only if MPI does not use the device. */
#define PATIENCE 2e-3
#define PATIENCE_WITH_DEVICE 1.0

#define MOST_RANKS_TO_CONNECT 1024

enum word { SENT, ECHOED, IS_AWAY, WORDS };
enum { TAG_CONTACT, TAG_CONTROL };

bool arx_may_have_hardware_rma(void)
{
    const long long wish = arx_settings[ARX_HARDWARE_RMA];

    if (wish == ARX_OFF || arx_world.node_count == 1)
        return false;
    /* Some MPIs print errors when they are asked for a window that they cannot make. */
    const bool trying_is_noisy = arx_quirks.windows_complain ||
                                 (arx_quirks.threads_stop_windows && arx_world.is_thread_multiple);

    return arx_mpi_all(wish == ARX_ON || !trying_is_noisy || arx_has_rdma_device(), arx_world.comm);
}

bool arx_can_afford_to_connect(const struct arx_window *window)
{
    return !window->connects_lazily || arx_world.size <= MOST_RANKS_TO_CONNECT ||
           arx_settings[ARX_HARDWARE_RMA] == ARX_ON;
}

static MPI_Aint displacement_of(const struct arx_region *region, enum word word)
{
    return arx_region_displacement(region) + word * (MPI_Aint)sizeof(long);
}

static void put_word(const struct arx_region *region, enum word word, long value)
{
    MPI_Win window = region->window->rma;

    ARX_MPI_WITH(region->proc, MPI_Put, &value, 1, MPI_LONG, region->member,
                 displacement_of(region, word), 1, MPI_LONG, window);
    ARX_MPI_WITH(region->proc, MPI_Win_flush, region->member, window);
    arx_counter_add(ARX_RMA_OPERATIONS, 1);
    arx_counter_add(ARX_FLUSHES, 1);
}

static long get_word(const struct arx_region *region, enum word word)
{
    MPI_Win window = region->window->rma;
    long value = 0;

    ARX_MPI_WITH(region->proc, MPI_Get, &value, 1, MPI_LONG, region->member,
                 displacement_of(region, word), 1, MPI_LONG, window);
    ARX_MPI_WITH(region->proc, MPI_Win_flush_local, region->member, window);
    arx_counter_add(ARX_RMA_OPERATIONS, 1);
    arx_counter_add(ARX_LOCAL_FLUSHES, 1);
    return value;
}

/* Puts a value, reads it back, and puts what was read into a second word. */
static void echo(const struct arx_region *region, long value)
{
    long seen = 0;

    put_word(region, SENT, value);
    /* On some networks a get can overtake the put. */
    for (int gets = 0; gets < 10 && seen != value; gets++)
        seen = get_word(region, SENT);
    put_word(region, ECHOED, seen);
}

/* Rank 0's part. The first echo sets up the connection, which may need the target's help. The
 * second is the real trial, and begins once the target has left MPI. */
static void work_on_target(const struct arx_region *region)
{
    const long control[] = {1, 1};
    MPI_Request send;

    echo(region, 1);
    ARX_MPI_WITH(region->proc, MPI_Send, NULL, 0, MPI_BYTE, region->proc, TAG_CONTACT,
                 arx_world.comm);
    /* This wait has a limit, because a faulty window might never show the flag. */
    for (const double end = arx_clock_now() + PATIENCE_WITH_DEVICE;
         get_word(region, IS_AWAY) == 0 && arx_clock_now() < end;)
        arx_clock_sleep(PATIENCE / 20);
    ARX_MPI(MPI_Isend, control, 2, MPI_LONG, region->proc, TAG_CONTROL, arx_world.comm, &send);
    echo(region, 2);
    ARX_MPI_WITH(region->proc, MPI_Wait, &send, MPI_STATUS_IGNORE);
}

/* The target's part. A progress thread of MPI's own would also make the echo land, and must not be
 * mistaken for hardware. So rank 0 first sends a control message into a scattered buffer, which no
 * network card can fill. If that has arrived too, software was at work. */
static bool sees_echo_from_outside_mpi(const struct arx_region *region)
{
    atomic_long *words = (atomic_long *)arx_region_pointer(region, 0);
    const double patience = arx_has_rdma_device() ? PATIENCE_WITH_DEVICE : PATIENCE;
    atomic_long control[3] = {0};
    MPI_Datatype scattered;
    MPI_Request receive;

    ARX_MPI(MPI_Type_create_hvector, 2, 1, 2 * sizeof(long), MPI_LONG, &scattered);
    ARX_MPI(MPI_Type_commit, &scattered);
    arx_counter_add(ARX_DATATYPE_COMMITS, 1);
    ARX_MPI(MPI_Irecv, (void *)control, 1, scattered, 0, TAG_CONTROL, arx_world.comm, &receive);
    ARX_MPI_WITH(0, MPI_Recv, NULL, 0, MPI_BYTE, 0, TAG_CONTACT, arx_world.comm, MPI_STATUS_IGNORE);
    words[IS_AWAY] = 1;
    for (const double end = arx_clock_now() + patience;
         words[ECHOED] != 2 && arx_clock_now() < end;)
        arx_clock_sleep(PATIENCE / 20);
    const bool is_seen = words[ECHOED] == 2 && control[0] == 0;

    ARX_MPI_WITH(0, MPI_Wait, &receive, MPI_STATUS_IGNORE);
    ARX_MPI(MPI_Type_free, &scattered);
    return is_seen;
}

/* Rank 0 and the first rank of another node make the trial for the whole job. */
bool arx_has_hardware_rma(const struct arx_allocation *words)
{
    MPI_Comm comm = arx_world.comm;
    int target = 0;
    int is_hardware = false;

    if (arx_settings[ARX_HARDWARE_RMA] != ARX_AUTO || arx_world.node_count == 1)
        return arx_settings[ARX_HARDWARE_RMA] == ARX_ON;
    while (arx_world.rank == 0 && arx_world_is_on_node(target))
        target++;
    memset(arx_allocation_base(words, arx_world.rank), 0, WORDS * sizeof(long));
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &target, 1, MPI_INT, MPI_MAX, comm);
    if (arx_world.rank == 0 || arx_world.rank == target) {
        const struct arx_region region = arx_region_of(words, target);

        arx_server_thread_pause();
        if (arx_world.rank == 0)
            work_on_target(&region);
        else
            is_hardware = sees_echo_from_outside_mpi(&region);
        arx_server_thread_resume();
    }
    ARX_MPI_COLLECTIVE(MPI_Bcast, &is_hardware, 1, MPI_INT, target, comm);
    return is_hardware;
}
