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

#define SHORTEST_SLEEP 20e-6

/* One request brings others, so the thread polls on for a few round trips. A bulk message moves
 * only while it is polled, but its caller may have gone off to compute. */
#define STAY_AWAKE 100e-6
#define STAY_AWAKE_FOR_BULK 5e-3

/* For a thread that never sleeps. Each contended poll costs its host a system call. */
#define POLLS_AT_A_TIME 8
#define POLLS_AFTER_A_PAUSE 2

static struct {
    pthread_mutex_t lock; /* covers the server */
    struct arx_server *server;
    struct arx_ticker ticker;
    struct arx_thread_plan plan;
    double idle_sleep;
} host = {.lock = PTHREAD_MUTEX_INITIALIZER};

enum outcome { IDLE, HAS_BULK, WORKED, HOST_SERVES };

static enum outcome serve_unless_locked(bool thorough)
{
    const char *call = arx_call;

    if (pthread_mutex_trylock(&host.lock) != 0)
        return IDLE;
    arx_call = "the server";
    arx_is_serving = true;
    const enum outcome outcome = arx_server_poll(host.server, thorough) ? WORKED
                                 : arx_server_has_bulk(host.server)     ? HAS_BULK
                                                                        : IDLE;
    arx_call = call;
    arx_is_serving = false;
    pthread_mutex_unlock(&host.lock);
    return outcome;
}

/* A host rank that waits in the library is awake already, so it serves without the thread's delay.
 */
static void serve_while_waiting(void)
{
    serve_unless_locked(false);
}

static void settle_in(void)
{
    /* The host rank may be bound to one core, and the others of the node may be idle. */
    cpu_set_t processors = host.plan.of_ranks;

    if (host.plan.placement.processor >= 0) {
        CPU_ZERO(&processors);
        CPU_SET((size_t)host.plan.placement.processor, &processors);
    }
    sched_setaffinity(0, sizeof processors, &processors);
    arx_call = "the server";
    arx_is_serving = true;
    prctl(PR_SET_TIMERSLACK, 1000UL);
}

/* Returns how long to sleep. */
static double serve_until_idle(void)
{
    static _Thread_local double pause;

    if (pause == 0)
        settle_in();
    /* Some MPIs take a message in on one poll, and complete its receive on the next. */
    enum outcome outcome = serve_unless_locked(false);
    if (outcome != WORKED)
        outcome = serve_unless_locked(true);
    /* Each poll looks at only some of the large messages that are under way. */
    for (int poll = 0; poll < 32 && outcome == HAS_BULK; poll++)
        outcome = serve_unless_locked(false);
    pause = outcome == WORKED ? SHORTEST_SLEEP : 2 * pause + SHORTEST_SLEEP;
    if (outcome == WORKED) {
        double last_work = arx_clock_now();

        for (;;) {
            outcome = serve_unless_locked(false);
            const double now = arx_clock_now();
            if (outcome == WORKED)
                last_work = now;
            else if (now - last_work > (outcome == HAS_BULK ? STAY_AWAKE_FOR_BULK : STAY_AWAKE))
                break;
        }
    }
    return pause < host.idle_sleep ? pause : (pause = host.idle_sleep);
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
    const enum outcome outcome = worked                             ? WORKED
                                 : arx_server_has_bulk(host.server) ? HAS_BULK
                                                                    : IDLE;
    pthread_mutex_unlock(&host.lock);
    return outcome;
}

static double poll_without_sleeping(void)
{
    static _Thread_local struct arx_pacing by_outcome[WORKED];
    static _Thread_local bool has_settled_in;
    double began = 0; /* of the round, unless it follows work */
    int polls = POLLS_AT_A_TIME;

    if (!has_settled_in)
        settle_in();
    has_settled_in = true;
    for (unsigned long round = 0; round < 1024; round++) {
        const enum outcome outcome = poll_a_few_times(polls);

        if (outcome == WORKED) {
            /* Each message under way makes a poll longer, and their number may have changed. */
            by_outcome[HAS_BULK] = (struct arx_pacing){0};
            by_outcome[IDLE].pause = began = 0;
            polls = POLLS_AT_A_TIME;
            continue;
        }
        double now = arx_clock_now();
        /* The first idle round still cleans up after the work. */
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
    }
    return 0;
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
    host.idle_sleep = arx_settings_longest_sleep(directory->block_size) + 1e-9;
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
