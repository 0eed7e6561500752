/* What a caller must wait for while the target's server is paused. It needs hidden ranks beside
 * RMA. A slow machine can only make the pause too short to show a fault. */
#include "job.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static pid_t server;

static void *resume_server(void *unused)
{
    usleep(400000);
    kill(server, SIGCONT);
    return unused;
}

static pthread_t pause_server(void)
{
    pthread_t resumer;

    EXPECT_EQ(kill(server, SIGSTOP), 0);
    usleep(20000);
    EXPECT_EQ(pthread_create(&resumer, NULL, resume_server, NULL), 0);
    return resumer;
}

/* The first write's acknowledgement says nothing about the second, even if it is seen later. */
static void test_get_stays_behind_later_write(long *sum, int target)
{
    for (long long requests = -1; requests != ARMCIX_Counter("server_requests");) {
        requests = ARMCIX_Counter("server_requests");
        EXPECT_EQ(ARMCI_GetValueLong(sum, target), 0);
    }
    accumulate_long(1, sum, target);
    for (int poll = 0; poll < 100; poll++) {
        usleep(1000);
        ARMCIX_Progress();
    }
    const pthread_t resumer = pause_server();

    accumulate_long(1, sum, target);

    EXPECT_EQ(ARMCI_GetValueLong(sum, target), 2);
    pthread_join(resumer, NULL);
}

static void test_queue_is_bounded(long *sums, int target)
{
    enum { CALLS = 2000, MOST_PENDING = 1024 };
    static long terms[1020];
    const long long before = ARMCIX_Counter("server_requests");
    const pthread_t resumer = pause_server();

    for (int call = 0; call < CALLS; call++)
        ARMCI_NbAcc(ARMCI_ACC_LNG, (long[]){1}, terms, sums, sizeof terms, target, NULL);
    EXPECT(ARMCIX_Counter("server_requests") - before >= CALLS - MOST_PENDING);
    pthread_join(resumer, NULL);
}

int main(void)
{
    int processes;

    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &processes);
    server = getpid();
    MPI_Bcast(&server, sizeof server, MPI_BYTE, processes - 1, MPI_COMM_WORLD);
    job_start();
    void **bases = shared_new(16 * KIB);

    if (me == 0) {
        test_get_stays_behind_later_write(bases[nproc - 1], nproc - 1);
        test_queue_is_bounded(bases[nproc - 1], nproc - 1);
    }
    shared_free(bases);
    return job_finish();
}
