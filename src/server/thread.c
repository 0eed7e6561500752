#include "server/thread.h"

#include "base/clock.h"
#include "base/settings.h"
#include "base/ticker.h"
#include "channel/shm/shm.h"
#include "procs/group.h"
#include "procs/polling.h"
#include "server/pacing.h"
#include "server/server.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* All times in this file are in seconds.
 *
 * A thread without a processor of its own sleeps between polls, and each time it wakes it takes 10
 * to 20 us from a rank. While the job communicates, the thread sleeps for
 * ACTIVE_SLEEP_SECONDS_FOR_ONE_RANK divided by the number of ranks that it serves. A thread that
 * serves more ranks thus wakes more often, but takes no larger share of their combined time. */
#define ACTIVE_SLEEP_SECONDS_FOR_ONE_RANK 400e-6
#define MIN_ACTIVE_SLEEP_SECONDS 50e-6

/* When no requests have come for a while, the thread sleeps for this fraction of the time since the
 * last activity, up to MAX_SLEEP_SECONDS. So the first request after a long computation is delayed
 * by only a negligible fraction of the computation's length. */
#define SLEEP_FRACTION_OF_QUIET_TIME (1.0 / 500)
#define MAX_SLEEP_SECONDS 4e-3

/* One request is usually followed by others. So after a request the thread keeps polling for a few
 * round trips, and its first sleep is short. It stays awake longer while a large message is in
 * flight, because such a message moves only while the server polls. That time has a limit too,
 * because the sender may have left MPI to compute. */
#define AWAKE_SECONDS_AFTER_REQUEST 100e-6
#define AWAKE_SECONDS_FOR_LARGE_MESSAGE 5e-3
#define FIRST_SLEEP_SECONDS 20e-6

/* If the rank that hosts the thread polls the server this many times during one sleep of the
 * thread, the thread leaves the serving to that rank. */
#define MIN_POLLS_OF_SERVING_HOST 64

/* A thread that never sleeps polls in rounds, and reads the clock only between rounds. These are
 * the numbers of polls in a normal round, and in a round that follows a pause. */
#define POLLS_PER_ROUND 8
#define POLLS_AFTER_A_PAUSE 2

static struct {
    pthread_mutex_t lock; /* held by whichever thread is polling the server */
    struct arx_server *server;
    struct arx_ticker ticker;
    struct arx_thread_plan plan;
    /* The longest sleep between polls while the job communicates, and while it is quiet. */
    double active_sleep, longest_sleep;
    /* The number of polls that the host rank has made. The thread reads and clears this count, to
     * learn whether the host is serving requests itself. */
    atomic_uint polls;
} host = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* HOST_SERVES means that the thread did not poll, because its host rank held the server's lock. */
enum poll_outcome { IDLE, HAS_UNFINISHED_MESSAGES, WORKED, HOST_SERVES };

static enum poll_outcome serve_unless_locked(bool thorough)
{
    const char *call = arx_current_call_name;

    if (pthread_mutex_trylock(&host.lock) != 0)
        return IDLE;
    arx_current_call_name = "the server";
    arx_thread_is_serving = true;
    const enum poll_outcome outcome = arx_server_poll(host.server, thorough) ? WORKED
                                      : arx_server_has_unfinished_messages(host.server)
                                          ? HAS_UNFINISHED_MESSAGES
                                          : IDLE;
    arx_current_call_name = call;
    arx_thread_is_serving = false;
    pthread_mutex_unlock(&host.lock);
    return outcome;
}

/* Polls the server on the host rank's own thread, which calls this function whenever it waits
 * inside the library. Requests are then answered without waiting for the server thread to wake up.
 * A server thread that never sleeps needs no such help. */
static void serve_while_waiting(void)
{
    if (host.plan.placement.processor >= 0 && host.ticker.running)
        return;
    /* Count this poll. A plain load and store are enough, because losing a count in a race does no
     * harm. */
    atomic_store_explicit(&host.polls, atomic_load_explicit(&host.polls, memory_order_relaxed) + 1,
                          memory_order_relaxed);

    serve_unless_locked(false);
}

/* Asks Linux to give the calling thread the shortest time slice. From Linux 6.12 on, a short slice
 * lets the thread preempt a computing rank as soon as the thread wakes. Older kernels preempt the
 * rank anyway, and ignore the request. */
static void ask_for_short_time_slice(void)
{
    const struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {sizeof attributes, SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0),
                    .runtime_ns = 100000};

    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void set_up_thread(void)
{
    /* A thread without its own processor may run on the processors of all the node's ranks. It
     * would otherwise inherit its host rank's binding, which may be one busy core while other cores
     * are idle. */
    cpu_set_t processors = host.plan.rank_processors;

    if (host.plan.placement.processor >= 0) {
        CPU_ZERO(&processors);
        CPU_SET((size_t)host.plan.placement.processor, &processors);
    }
    sched_setaffinity(0, sizeof processors, &processors);
    /* Reduce the timer slack to 1 us. By default Linux may lengthen each sleep by 50 us. */
    prctl(PR_SET_TIMERSLACK, 1000UL);
    ask_for_short_time_slice();
    arx_current_call_name = "the server";
    arx_thread_is_serving = true;
}

static unsigned read_and_clear_host_polls(void)
{
    return atomic_exchange_explicit(&host.polls, 0, memory_order_relaxed);
}

/* Polls until requests stop coming, or until the host rank is seen to be serving them. */
static void stay_awake(void)
{
    for (double last_work = arx_clock_now(); read_and_clear_host_polls() == 0;) {
        const enum poll_outcome outcome = serve_unless_locked(false);
        const double now = arx_clock_now();

        if (outcome == WORKED)
            last_work = now;
        else if (now - last_work > (outcome == HAS_UNFINISHED_MESSAGES
                                        ? AWAKE_SECONDS_FOR_LARGE_MESSAGE
                                        : AWAKE_SECONDS_AFTER_REQUEST))
            return;
    }
}

/* Serves the requests that are waiting when a sleeping thread wakes up. Returns how long the thread
 * should sleep next. */
static double serve_until_idle(void)
{
    static _Thread_local double sleep, last_activity;

    if (last_activity == 0)
        set_up_thread();
    const unsigned host_polls = read_and_clear_host_polls();
    const bool is_host_active = host_polls > 0 || last_activity == 0;

    /* Go back to sleep if the host rank has polled often. The host is then probably inside MPI and
     * serving requests, and the thread would only compete with it for MPI's lock. */
    if (host_polls >= MIN_POLLS_OF_SERVING_HOST) {
        last_activity = arx_clock_now();
        return sleep = host.active_sleep;
    }

    /* Poll twice before concluding that there is no work. Some MPIs take a message in on one poll,
     * and complete its receive only on the next. */
    enum poll_outcome outcome = serve_unless_locked(false);

    if (outcome != WORKED)
        outcome = serve_unless_locked(true);
    /* Poll repeatedly while large messages are in flight, because each poll tests only some of
     * them. */
    for (int poll = 0; poll < 32 && outcome == HAS_UNFINISHED_MESSAGES; poll++)
        outcome = serve_unless_locked(false);
    if (outcome == WORKED)
        stay_awake();

    const double now = arx_clock_now();

    if (outcome != IDLE || is_host_active)
        last_activity = now;
    const double quiet_sleep = (now - last_activity) * SLEEP_FRACTION_OF_QUIET_TIME;
    const double limit = quiet_sleep < host.active_sleep    ? host.active_sleep
                         : quiet_sleep < host.longest_sleep ? quiet_sleep
                                                            : host.longest_sleep;

    sleep = outcome == WORKED ? FIRST_SLEEP_SECONDS : 2 * sleep + FIRST_SLEEP_SECONDS;
    return sleep < limit ? sleep : (sleep = limit);
}

static enum poll_outcome poll_one_round(int polls)
{
    bool worked = false;

    if (pthread_mutex_trylock(&host.lock) != 0)
        return HOST_SERVES;
    for (int poll = 0; poll < polls; poll++)
        if (arx_server_poll(host.server, false))
            worked = true;
        else if (host.plan.placement.shares_core)
            arx_cpu_relax();
    const enum poll_outcome outcome = worked ? WORKED
                                      : arx_server_has_unfinished_messages(host.server)
                                          ? HAS_UNFINISHED_MESSAGES
                                          : IDLE;
    pthread_mutex_unlock(&host.lock);
    return outcome;
}

/* Polls the server for 1024 rounds, on a thread that has a processor of its own. Returns 0, the
 * time to sleep before the next call. The thread pauses between rounds when its polls seem to be
 * competing with the host rank for MPI's lock; see pacing.h. */
static double poll_without_sleeping(void)
{
    static _Thread_local struct arx_pacing pacing_by_outcome[WORKED];
    static _Thread_local bool is_set_up;
    double began = 0; /* when this round began, or 0 if the previous round found work */
    int polls = POLLS_PER_ROUND;

    if (!is_set_up)
        set_up_thread();
    is_set_up = true;
    for (unsigned long round = 0; round < 1024; round++) {
        const enum poll_outcome outcome = poll_one_round(polls);

        if (outcome == WORKED) {
            /* Forget how long a round takes with large messages in flight. Each such message makes
             * a poll longer, and their number may just have changed. */
            pacing_by_outcome[HAS_UNFINISHED_MESSAGES] = (struct arx_pacing){0};
            pacing_by_outcome[IDLE].pause = began = 0;
            polls = POLLS_PER_ROUND;
            continue;
        }
        double now = arx_clock_now();
        /* A slow round suggests that the host rank is competing for MPI's lock, so the thread
         * pauses after it. Two kinds of round are ignored: the first idle round after work, which
         * is slow only because it posts receives again, and a round in which the host was serving,
         * so that this thread did not poll. */
        const double pause_end =
            outcome == HOST_SERVES || began == 0
                ? now
                : now + arx_pacing_pause(&pacing_by_outcome[outcome],
                                         (now - began) * POLLS_PER_ROUND / polls);

        polls = pause_end > now ? POLLS_AFTER_A_PAUSE : POLLS_PER_ROUND;
        while (now < pause_end) {
            arx_cpu_relax();
            now = arx_clock_now();
        }
        began = now;
        /* Yield if another thread wants this processor. MPICH never yields while it polls, so two
         * threads on one processor would each have to wait for the other's whole time slice. */
        arx_yield_if_shared();
    }
    return 0;
}

static void choose_sleep_times(int block_size)
{
    const long long requested_sleep_us = arx_settings[ARX_PROGRESS_USLEEP];
    const double sleep_for_block = ACTIVE_SLEEP_SECONDS_FOR_ONE_RANK / block_size;

    host.active_sleep =
        sleep_for_block > MIN_ACTIVE_SLEEP_SECONDS ? sleep_for_block : MIN_ACTIVE_SLEEP_SECONDS;
    host.longest_sleep = MAX_SLEEP_SECONDS;
    if (requested_sleep_us >= 0)
        host.active_sleep = host.longest_sleep = (double)requested_sleep_us * 1e-6;
}

struct arx_directory *arx_server_threads_start(void)
{
    host.plan = arx_plan_threads();
    const int rank = arx_world.node_ranks[arx_world.rank];
    const int count = arx_world.node_size;
    const int host_rank =
        arx_block_start(arx_block_of(rank, count, host.plan.blocks), count, host.plan.blocks);
    struct arx_descriptor_socket descriptor_socket;
    struct arx_directory *directory =
        arx_directory_create(arx_world.comm, arx_world.node, host_rank, &descriptor_socket);

    if (rank != host_rank)
        return directory;
    choose_sleep_times(directory->block_size);
    host.server = arx_server_create(directory, descriptor_socket);
    arx_polling_set_helper(serve_while_waiting);
    arx_ticker_start(&host.ticker,
                     host.plan.placement.processor >= 0 ? poll_without_sleeping : serve_until_idle);
    return directory;
}

const struct arx_thread_plan *arx_server_threads_plan(void)
{
    return &host.plan;
}

void arx_server_thread_join(void)
{
    arx_ticker_stop(&host.ticker);
}

void arx_server_threads_stop(struct arx_directory *directory)
{
    if (host.server != NULL) {
        arx_polling_set_helper(NULL);
        arx_server_destroy(host.server);
        host.server = NULL;
    }
    arx_directory_destroy(directory);
}

void arx_server_thread_pause(void)
{
    pthread_mutex_lock(&host.lock);
}

void arx_server_thread_resume(void)
{
    pthread_mutex_unlock(&host.lock);
}
