/* Mutexes: exclusion, fairness, what unlocking completes, and the try-lock. */
#include "job.h"

#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static void increment(long *counter, int proc)
{
    ARMCI_PutValueLong(ARMCI_GetValueLong(counter, proc) + 1, counter, proc);
}

/* The mutex and the data are on different ranks, so only the unlock can complete the put. */
static void test_exclusion(void)
{
    const int rounds = job_rounds(300);
    void **counter = shared_new(sizeof(long));

    EXPECT_EQ(ARMCI_Create_mutexes(me == nproc - 1 ? 3 : 0), 0);
    for (int round = 0; round < rounds; round++) {
        ARMCI_Lock(2, nproc - 1);
        ARMCI_Lock(round % 2, nproc - 1);
        increment(counter[0], 0);
        ARMCI_Unlock(2, nproc - 1);
        ARMCI_Unlock(round % 2, nproc - 1);
    }
    ARMCI_Barrier();
    EXPECT_EQ(ARMCI_GetValueLong(counter[0], 0), rounds * nproc);
    EXPECT_EQ(ARMCI_Destroy_mutexes(), 0);
    shared_free(counter);
}

static void test_try_lock(armcix_mutex_hdl_t set)
{
    if (me == 0)
        ARMCIX_Lock_hdl(set, 0, next);
    armci_msg_barrier();
    EXPECT_EQ(ARMCIX_Trylock_hdl(set, 0, 1 % nproc), 1);
    armci_msg_barrier();
    if (me == 0)
        ARMCIX_Unlock_hdl(set, 0, next);
    armci_msg_barrier();
    EXPECT_EQ(ARMCIX_Trylock_hdl(set, 0, me), 0);
    armci_msg_barrier();
    EXPECT_EQ(ARMCIX_Trylock_hdl(set, 0, next), 1);
    armci_msg_barrier();
    ARMCIX_Unlock_hdl(set, 0, me);
}

static void test_tries_against_tickets(armcix_mutex_hdl_t set)
{
    const int rounds = job_rounds(300);
    void **counter = shared_new(sizeof(long));

    for (int round = me; round < me + rounds; round++) {
        if (round % 2 == 0)
            ARMCIX_Lock_hdl(set, 0, 0);
        else
            while (ARMCIX_Trylock_hdl(set, 0, 0) != 0)
                continue;
        increment(counter[nproc - 1], nproc - 1);
        ARMCIX_Unlock_hdl(set, 0, 0);
    }
    ARMCI_Barrier();
    EXPECT_EQ(ARMCI_GetValueLong(counter[nproc - 1], nproc - 1), rounds * nproc);
    shared_free(counter);
}

/* A rank inside ARMCI_Lock cannot say that it has joined the queue. So a timer interrupts it there,
 * and counts in ARMCI memory. The count grows only while the rank runs, however busy the machine.
 */
enum { INTERRUPTIONS, NEXT_POSITION, FAIRNESS_WORDS };
static volatile long *interruptions;

static void count_interruption(int signal_number)
{
    (void)signal_number;
    ++*interruptions;
}

static void lock_with_interruptions(armcix_mutex_hdl_t set)
{
    const struct timeval period = {.tv_usec = 1000};

    sigaction(SIGALRM,
              &(struct sigaction){.sa_handler = count_interruption, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    ARMCIX_Lock_hdl(set, 0, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
}

/* Each look at the count also lets the caller, which hosts the mutex, serve the request. */
static void send_into_queue(int rank, long *words)
{
    armci_msg_snd(1, &rank, sizeof rank, rank);
    for (int looks = 0; looks < 20;) {
        looks += ARMCI_GetValueLong(words + INTERRUPTIONS, rank) >= 20;
        ARMCIX_Progress();
        usleep(200);
    }
}

/* Rank 0 holds the mutex while the others arrive one by one, and then at once asks for it again. */
static void test_order_of_arrival(armcix_mutex_hdl_t set, bool descending)
{
    void **words = shared_new(FAIRNESS_WORDS * sizeof(long));
    const int my_position = me == 0 ? nproc : descending ? nproc - me : me;

    interruptions = LONGS(words[me]) + INTERRUPTIONS;
    if (me == 0) {
        ARMCIX_Lock_hdl(set, 0, 0);
        for (int position = 1; position < nproc; position++) {
            const int rank = descending ? nproc - position : position;

            send_into_queue(rank, words[rank]);
        }
        ARMCIX_Unlock_hdl(set, 0, 0);
        ARMCIX_Lock_hdl(set, 0, 0);
    } else {
        int go;

        armci_msg_rcv(1, &go, sizeof go, NULL, 0);
        lock_with_interruptions(set);
    }
    EXPECT_EQ(fetch_and_add(1, LONGS(words[0]) + NEXT_POSITION, 0) + 1, my_position);
    ARMCIX_Unlock_hdl(set, 0, 0);
    shared_free(words);
}

/* A set on the caller alone is always direct, so the tickets can be run until they wrap. */
static void test_tickets_wrap(void)
{
    ARMCI_Group alone;

    ARMCI_Group_create(1, &me, &alone);
    armcix_mutex_hdl_t set = ARMCIX_Create_mutexes_hdl(1, &alone);
    for (long round = 0; me == 0 && round < (1L << 21) + 5; round++) {
        ARMCIX_Lock_hdl(set, 0, me);
        ARMCIX_Unlock_hdl(set, 0, me);
    }
    EXPECT_EQ(ARMCIX_Trylock_hdl(set, 0, me), 0);
    ARMCIX_Unlock_hdl(set, 0, me);
    EXPECT_EQ(ARMCIX_Destroy_mutexes_hdl(set), 0);
    ARMCI_Group_free(&alone);
}

int main(void)
{
    ARMCI_Group world;

    job_start();
    ARMCI_Group_get_world(&world);
    armcix_mutex_hdl_t set = ARMCIX_Create_mutexes_hdl(1, &world);
    test_exclusion();
    test_try_lock(set);
    test_tries_against_tickets(set);
    test_order_of_arrival(set, false);
    test_order_of_arrival(set, true);
    test_tickets_wrap();
    EXPECT(ARMCI_Create_mutexes(0) == 0 && ARMCI_Destroy_mutexes() == 0);
    /* `set` is left for Finalize. */
    return job_finish();
}
