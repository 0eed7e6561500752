/* Preloaded into every test. MPICH never yields while it waits, so with more ranks than cores each
 * step would last a whole time slice. These wrappers sleep where its networks poll in vain. */
#include <dlfcn.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

unsigned ucp_worker_progress(void *worker);

static bool crowded;
static bool on_libfabric;

__attribute__((constructor)) static void read_environment(void)
{
    crowded = getenv("TEST_CROWDED") != NULL;
    on_libfabric = getenv("FI_PROVIDER") != NULL;
}

/* Yielding is not enough, since the launcher puts each rank in a scheduling group of its own. */
static void sleep_if_idle(bool found_work)
{
    static _Thread_local unsigned idle;

    idle = found_work ? 0 : idle + 1;
    if (crowded && idle > 0 && idle % 32 == 0)
        usleep(1);
}

unsigned ucp_worker_progress(void *worker)
{
    static _Thread_local unsigned (*progress)(void *);

    /* Open MPI loads UCX privately, where RTLD_NEXT does not look. */
    if (progress == NULL)
        *(void **)&progress = dlsym(dlopen("libucp.so.0", RTLD_LAZY), "ucp_worker_progress");
    const unsigned events = progress(worker);
    sleep_if_idle(events > 0);
    return events;
}

/* libfabric's own calls are inline, but its TCP provider ends up in one of these two. */
int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout)
{
    static _Thread_local int (*real)(int, struct epoll_event *, int, int);

    if (real == NULL)
        *(void **)&real = dlsym(RTLD_NEXT, "epoll_wait");
    const int ready = real(epfd, events, maxevents, timeout);
    if (on_libfabric && timeout == 0)
        sleep_if_idle(ready != 0);
    return ready;
}

int poll(struct pollfd *fds, nfds_t nfds, int timeout)
{
    static _Thread_local int (*real)(struct pollfd *, nfds_t, int);

    if (real == NULL)
        *(void **)&real = dlsym(RTLD_NEXT, "poll");
    const int ready = real(fds, nfds, timeout);
    if (on_libfabric && timeout == 0)
        sleep_if_idle(ready != 0);
    return ready;
}
