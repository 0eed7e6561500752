#include "runtime/hardware_rma.h"

#include "base/clock.h"

#include "base/settings.h"
#include "os/rdma.h"
#include "procs/quirks.h"
#include "server/thread.h"

#include <string.h>

/* In the test for hardware RMA, the target waits this long outside MPI for a put to arrive. On a
 * node with an RDMA device the target waits longer, in case the node is heavily loaded. The longer
 * wait runs to its end only if MPI does not use the device. */
#define ECHO_TIMEOUT_SECONDS 2e-3
#define ECHO_TIMEOUT_SECONDS_WITH_DEVICE 1.0

/* The largest job in which every pair of ranks may be connected at start-up. */
#define MOST_RANKS_TO_CONNECT 1024

/* The longs in the target's memory that the test uses. */
enum word { SENT, ECHOED, TARGET_LEFT_MPI, WORD_COUNT };
enum { TAG_CONNECTED, TAG_CONTROL };

bool arx_may_have_hardware_rma(void)
{
    const long long setting = arx_settings[ARX_HARDWARE_RMA];

    if (setting == ARX_OFF || arx_world.node_count == 1)
        return false;
    /* Some MPIs print errors when they are asked for a window that they cannot make. */
    const bool failure_prints_errors =
        arx_quirks.window_attempt_prints_errors ||
        (arx_quirks.thread_multiple_prevents_windows && arx_world.is_thread_multiple);

    return arx_mpi_all(setting == ARX_ON || !failure_prints_errors || arx_has_rdma_device(),
                       arx_world.comm);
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

/* Puts `value` into the target's word SENT, gets that word back, and puts the result into the word
 * ECHOED. The target can then see from ECHOED alone that both a put and a get have completed. */
static void echo_through_target(const struct arx_region *region, long value)
{
    long seen = 0;

    put_word(region, SENT, value);
    /* Repeat the get a few times if it returns the old value, because on some networks a get can
     * overtake the put. */
    for (int gets = 0; gets < 10 && seen != value; gets++)
        seen = get_word(region, SENT);
    put_word(region, ECHOED, seen);
}

/* Runs rank 0's side of the test for hardware RMA. The first echo sets up the connection, which may
 * need the target to be in MPI. The second echo is the real test, and begins once the target has
 * left MPI. */
static void run_test_as_origin(const struct arx_region *region)
{
    const long control[] = {1, 1};
    MPI_Request send;

    echo_through_target(region, 1);
    ARX_MPI_WITH(region->proc, MPI_Send, NULL, 0, MPI_BYTE, region->proc, TAG_CONNECTED,
                 arx_world.comm);
    /* Wait until the target sets its flag to say that it has left MPI. The wait has a time limit,
     * because a faulty window might never show the flag. */
    for (const double end = arx_clock_now() + ECHO_TIMEOUT_SECONDS_WITH_DEVICE;
         get_word(region, TARGET_LEFT_MPI) == 0 && arx_clock_now() < end;)
        arx_clock_sleep(ECHO_TIMEOUT_SECONDS / 20);
    ARX_MPI(MPI_Isend, control, 2, MPI_LONG, region->proc, TAG_CONTROL, arx_world.comm, &send);
    echo_through_target(region, 2);
    ARX_MPI_WITH(region->proc, MPI_Wait, &send, MPI_STATUS_IGNORE);
}

/* Runs the target's side of the test for hardware RMA, and returns whether rank 0's put and get
 * completed while the target stayed out of MPI.
 *
 * A progress thread inside MPI would also complete them, and must not be mistaken for hardware. So
 * rank 0 first sends a control message, which the target receives into a non-contiguous buffer that
 * no network card can fill. If the control message has arrived too, software made the progress, and
 * the result is false. */
static bool sees_echo_from_outside_mpi(const struct arx_region *region)
{
    atomic_long *words = (atomic_long *)arx_region_pointer(region, 0);
    const double timeout =
        arx_has_rdma_device() ? ECHO_TIMEOUT_SECONDS_WITH_DEVICE : ECHO_TIMEOUT_SECONDS;
    atomic_long control[3] = {0};
    MPI_Datatype scattered;
    MPI_Request receive;

    ARX_MPI(MPI_Type_create_hvector, 2, 1, 2 * sizeof(long), MPI_LONG, &scattered);
    ARX_MPI(MPI_Type_commit, &scattered);
    arx_counter_add(ARX_DATATYPE_COMMITS, 1);
    ARX_MPI(MPI_Irecv, (void *)control, 1, scattered, 0, TAG_CONTROL, arx_world.comm, &receive);
    ARX_MPI_WITH(0, MPI_Recv, NULL, 0, MPI_BYTE, 0, TAG_CONNECTED, arx_world.comm,
                 MPI_STATUS_IGNORE);
    words[TARGET_LEFT_MPI] = 1;
    for (const double end = arx_clock_now() + timeout; words[ECHOED] != 2 && arx_clock_now() < end;)
        arx_clock_sleep(ECHO_TIMEOUT_SECONDS / 20);
    const bool is_seen = words[ECHOED] == 2 && control[0] == 0;

    ARX_MPI_WITH(0, MPI_Wait, &receive, MPI_STATUS_IGNORE);
    ARX_MPI(MPI_Type_free, &scattered);
    return is_seen;
}

/* Only two ranks run the test: rank 0, and the first rank that is on another node. Their result is
 * broadcast, and holds for the whole job. */
bool arx_has_hardware_rma(const struct arx_allocation *words)
{
    MPI_Comm comm = arx_world.comm;
    int target = 0;
    int is_hardware = false;

    if (arx_settings[ARX_HARDWARE_RMA] != ARX_AUTO || arx_world.node_count == 1)
        return arx_settings[ARX_HARDWARE_RMA] == ARX_ON;
    while (arx_world.rank == 0 && arx_world_is_on_node(target))
        target++;
    memset(arx_allocation_base(words, arx_world.rank), 0, WORD_COUNT * sizeof(long));
    ARX_MPI_COLLECTIVE(MPI_Allreduce, MPI_IN_PLACE, &target, 1, MPI_INT, MPI_MAX, comm);
    if (arx_world.rank == 0 || arx_world.rank == target) {
        const struct arx_region region = arx_region_of(words, target);

        arx_server_thread_pause();
        if (arx_world.rank == 0)
            run_test_as_origin(&region);
        else
            is_hardware = sees_echo_from_outside_mpi(&region);
        arx_server_thread_resume();
    }
    ARX_MPI_COLLECTIVE(MPI_Bcast, &is_hardware, 1, MPI_INT, target, comm);
    return is_hardware;
}
