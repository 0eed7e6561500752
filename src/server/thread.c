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

/* Times here are in seconds.
 *
 * A sleeping thread takes its processor from a rank, and each waking costs that rank 10 to 20 us.
 * While the job communicates, the thread sleeps this long divided by the number of ranks that it
 * serves, so that it takes the same share of any block's time. */
#define ALERT_SLEEP_FOR_ONE_RANK 400e-6
#define SHORTEST_ALERT_SLEEP 50e-6

/* When the job has been quiet, the thread sleeps for this fraction of the quiet time, up to a
 * limit. So the first request after a long computation waits only a negligible part of that
 * computation. */
#define SLEEP_PER_QUIET_TIME (1.0 / 500)
#define LONGEST_SLEEP 4e-3

/* One request usually brings others, so the thread keeps polling for a few round trips, and its
 * first sleep afterwards is brief. It stays awake longer for a large message, which moves only
 * while the server polls. That time is limited too, because the sender may have gone off to
 * compute. */
#define STAY_AWAKE 100e-6
#define STAY_AWAKE_FOR_UNFINISHED 5e-3
#define FIRST_SLEEP 20e-6

/* A host rank that polls this often during one sleep of the thread is doing the serving itself. */
#define POLLS_OF_A_SERVING_HOST 64

/* A thread that never sleeps makes this many polls between looks at the clock. */
#define POLLS_AT_A_TIME 8
#define POLLS_AFTER_A_PAUSE 2

static struct {
    pthread_mutex_t lock; /* covers the server */
    struct arx_server *server;
    struct arx_ticker ticker;
    struct arx_thread_plan plan;
    double alert_sleep, longest_sleep;
    /* The number of polls that the host rank has made. The thread reads and clears this count, to
     * learn whether the host is serving requests itself. */
    atomic_uint polls;
} host = {.lock = PTHREAD_MUTEX_INITIALIZER};

enum outcome { IDLE, HAS_UNFINISHED, WORKED, HOST_SERVES };

static enum outcome serve_unless_locked(bool thorough)
{
    const char *call = arx_call;

    if (pthread_mutex_trylock(&host.lock) != 0)
        return IDLE;
    arx_call = "the server";
    arx_is_serving = true;
    const enum outcome outcome = arx_server_poll(host.server, thorough)            ? WORKED
                                 : arx_server_has_unfinished_messages(host.server) ? HAS_UNFINISHED
                                                                                   : IDLE;
    arx_call = call;
    arx_is_serving = false;
    pthread_mutex_unlock(&host.lock);
    return outcome;
}

/* A host rank that waits in the library is awake already, so it answers requests without the delay
 * of the thread's sleep. A thread that never sleeps needs no such help. */
static void serve_while_waiting(void)
{
    if (host.plan.placement.processor >= 0 && host.ticker.running)
        return;
    /* A count that is lost in a race does no harm, so it needs no atomic addition. */
    atomic_store_explicit(&host.polls, atomic_load_explicit(&host.polls, memory_order_relaxed) + 1,
                          memory_order_relaxed);

    serve_unless_locked(false);
}

/* Asks for the shortest time slice. From Linux 6.12 on, that lets the thread preempt a computing
 * rank as soon as it wakes. Older kernels do so anyway, and ignore the request. */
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
    /* The host rank may be bound to one core while the node's other ranks leave theirs idle. */
    cpu_set_t processors = host.plan.of_ranks;

    if (host.plan.placement.processor >= 0) {
        CPU_ZERO(&processors);
        CPU_SET((size_t)host.plan.placement.processor, &processors);
    }
    sched_setaffinity(0, sizeof processors, &processors);
    /* By default Linux may let each sleep last 50 us longer. */
    prctl(PR_SET_TIMERSLACK, 1000UL);
    ask_for_short_time_slice();
    arx_call = "the server";
    arx_is_serving = true;
}

static unsigned take_host_polls(void)
{
    return atomic_exchange_explicit(&host.polls, 0, memory_order_relaxed);
}

/* Polls until requests stop coming, or until the host rank is seen to be serving them. */
static void stay_awake(void)
{
    for (double last_work = arx_clock_now(); take_host_polls() == 0;) {
        const enum outcome outcome = serve_unless_locked(false);
        const double now = arx_clock_now();

        if (outcome == WORKED)
            last_work = now;
        else if (now - last_work >
                 (outcome == HAS_UNFINISHED ? STAY_AWAKE_FOR_UNFINISHED : STAY_AWAKE))
            return;
    }
}

/* One waking of a thread that sleeps. Returns how long to sleep next. */
static double serve_until_idle(void)
{
    static _Thread_local double sleep, last_activity;

    if (last_activity == 0)
        set_up_thread();
    const unsigned host_polls = take_host_polls();
    const bool is_host_active = host_polls > 0 || last_activity == 0;

    /* A host that has polled this often is probably inside MPI now. The thread would only fight it
     * for MPI's lock. */
    if (host_polls >= POLLS_OF_A_SERVING_HOST) {
        last_activity = arx_clock_now();
        return sleep = host.alert_sleep;
    }

    /* Some MPIs take a message in on one poll, and complete its receive only on the next. */
    enum outcome outcome = serve_unless_locked(false);

    if (outcome != WORKED)
        outcome = serve_unless_locked(true);
    /* Each poll tests only some of the large messages that are in flight. */
    for (int poll = 0; poll < 32 && outcome == HAS_UNFINISHED; poll++)
        outcome = serve_unless_locked(false);
    if (outcome == WORKED)
        stay_awake();

    const double now = arx_clock_now();

    if (outcome != IDLE || is_host_active)
        last_activity = now;
    const double quiet_sleep = (now - last_activity) * SLEEP_PER_QUIET_TIME;
    const double limit = quiet_sleep < host.alert_sleep     ? host.alert_sleep
                         : quiet_sleep < host.longest_sleep ? quiet_sleep
                                                            : host.longest_sleep;

    sleep = outcome == WORKED ? FIRST_SLEEP : 2 * sleep + FIRST_SLEEP;
    return sleep < limit ? sleep : (sleep = limit);
}

static enum outcome poll_a_few_times(int polls)
{
    bool worked = false;

    if (pthread_mutex_trylock(&host.lock) != 0)
        return HOST_SERVES;
    for (int poll = 0; poll < polls; poll++)
        if (arx_server_poll(host.server, false))
            worked = true;
        else if (host.plan.placement.shares_core)
            arx_cpu_relax();
    const enum outcome outcome = worked                                            ? WORKED
                                 : arx_server_has_unfinished_messages(host.server) ? HAS_UNFINISHED
                                                                                   : IDLE;
    pthread_mutex_unlock(&host.lock);
    return outcome;
}

/* One turn of a thread that has a processor of its own; see pacing.h for its pauses. */
static double poll_without_sleeping(void)
{
    static _Thread_local struct arx_pacing by_outcome[WORKED];
    static _Thread_local bool is_set_up;
    double began = 0; /* when this round began, or 0 if it follows work */
    int polls = POLLS_AT_A_TIME;

    if (!is_set_up)
        set_up_thread();
    is_set_up = true;
    for (unsigned long round = 0; round < 1024; round++) {
        const enum outcome outcome = poll_a_few_times(polls);

        if (outcome == WORKED) {
            /* Each large message in flight makes a poll longer, and their number may have changed.
             */
            by_outcome[HAS_UNFINISHED] = (struct arx_pacing){0};
            by_outcome[IDLE].pause = began = 0;
            polls = POLLS_AT_A_TIME;
            continue;
        }
        double now = arx_clock_now();
        /* The first idle round after work is not timed, because it posts receives again. */
        const double until = outcome == HOST_SERVES || began == 0
                                 ? now
                                 : now + arx_pacing_pause(&by_outcome[outcome],
                                                          (now - began) * POLLS_AT_A_TIME / polls);

        polls = until > now ? POLLS_AFTER_A_PAUSE : POLLS_AT_A_TIME;
        while (now < until) {
            arx_cpu_relax();
            now = arx_clock_now();
        }
        began = now;
        /* MPICH never yields, so two threads on one processor would each wait out the other's
         * slice. */
        arx_yield_if_shared();
    }
    return 0;
}

static void choose_sleep_times(int block_size)
{
    const long long wish_us = arx_settings[ARX_PROGRESS_USLEEP];
    const double share = ALERT_SLEEP_FOR_ONE_RANK / block_size;

    host.alert_sleep = share > SHORTEST_ALERT_SLEEP ? share : SHORTEST_ALERT_SLEEP;
    host.longest_sleep = LONGEST_SLEEP;
    if (wish_us >= 0)
        host.alert_sleep = host.longest_sleep = (double)wish_us * 1e-6;
}

struct arx_directory *arx_server_threads_start(void)
{
    host.plan = arx_plan_threads();
    const int rank = arx_world.node_ranks[arx_world.rank];
    const int count = arx_world.node_size;
    const int first =
        arx_block_start(arx_block_of(rank, count, host.plan.blocks), count, host.plan.blocks);
    struct arx_descriptor_socket descriptor_socket;
    struct arx_directory *directory =
        arx_directory_create(arx_world.comm, arx_world.node, first, &descriptor_socket);

    if (rank != first)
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
