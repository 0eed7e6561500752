/* The first thread skips locks until a second wants one, and the fair lock serves in order. */
#include "base/locks.h"
#include "expect.h"

#include <unistd.h>

enum { ROUNDS = 20000 };

static struct arx_fair_lock lock;
static long count;

static void *add_one(void *unused)
{
    arx_fair_lock(&lock);
    count++;
    arx_fair_unlock(&lock);
    return unused;
}

static void *add_many(void *unused)
{
    for (int round = 0; round < ROUNDS; round++)
        add_one(NULL);
    return unused;
}

/* The second thread arrives while the first holds a lock that it has not really taken. */
static void test_second_thread_waits_for_skipped_lock(void)
{
    const bool skips = arx_thread_skips_locks;
    pthread_t thread;

    arx_fair_lock(&lock);
    EXPECT_EQ(arx_fair_lock_is_taken(&lock), !skips);
    EXPECT_EQ(pthread_create(&thread, NULL, add_one, NULL), 0);
    while (!arx_has_several_threads())
        usleep(100);
    usleep(50000);
    arx_tables_read_lock();
    EXPECT_EQ(count, 0);
    arx_tables_unlock();
    arx_fair_unlock(&lock);
    pthread_join(thread, NULL);
    EXPECT_EQ(count, 1);
}

static void test_holder_cannot_overtake_waiter(void)
{
    arx_fair_lock(&lock);
    for (long round = 0; round < 100; round++) {
        const long before = count;
        pthread_t thread;

        EXPECT_EQ(pthread_create(&thread, NULL, add_one, NULL), 0);
        while (lock.next_ticket - lock.now_serving < 2)
            usleep(10);
        arx_fair_unlock(&lock);
        arx_fair_lock(&lock);
        EXPECT_EQ(count, before + 1);
        pthread_join(thread, NULL);
    }
    arx_fair_unlock(&lock);
}

static void test_no_update_is_lost(void)
{
    pthread_t thread;

    count = 0;
    EXPECT_EQ(pthread_create(&thread, NULL, add_many, NULL), 0);
    add_many(NULL);
    pthread_join(thread, NULL);
    EXPECT_EQ(count, 2 * ROUNDS);
}

int main(void)
{
    test_second_thread_waits_for_skipped_lock();
    test_holder_cannot_overtake_waiter();
    test_no_update_is_lost();
    return report_success(expectations_met);
}
