/* A rank that takes a stripe lock again and again cannot keep the server from it. */
#include "channel/shm/shm.h"
#include "expect.h"

#include <pthread.h>
#include <sched.h>

static struct arx_stripe_lock lock;
static long served;

static void *serve(void *unused)
{
    arx_thread_is_serving = true;
    arx_stripe_acquire(&lock);
    served++;
    arx_stripe_release(&lock);
    return unused;
}

int main(void)
{
    arx_stripe_acquire(&lock);
    for (long round = 1; round <= 200; round++) {
        pthread_t server;

        EXPECT_EQ(pthread_create(&server, NULL, serve, NULL), 0);
        while (!atomic_load(&lock.is_wanted))
            sched_yield();
        arx_stripe_release(&lock);
        arx_stripe_acquire(&lock);
        EXPECT_EQ(served, round);
        pthread_join(server, NULL);
    }
    return report_success(expectations_met);
}
