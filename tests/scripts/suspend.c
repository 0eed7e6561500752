/* Rank 0 waits in a barrier while the whole job is stopped for longer than ARMCI_TIMEOUT. */
#include "job.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* Plays the batch system. Rank 1 resumes last, so rank 0's watchdog finds it still waiting. */
static _Noreturn void suspend_and_resume(const int *pids)
{
    usleep(100000);
    kill(pids[0], SIGSTOP);
    kill(pids[1], SIGSTOP);
    sleep(3);
    kill(pids[0], SIGCONT);
    usleep(100000);
    kill(pids[1], SIGCONT);
    _exit(0);
}

int main(void)
{
    int pids[2] = {0};
    int status = -1;

    job_start();
    EXPECT_EQ(nproc, 2);
    pids[me] = getpid();
    armci_msg_igop(pids, 2, "+");
    if (me == 1) {
        const pid_t child = fork();

        if (child == 0)
            suspend_and_resume(pids);
        EXPECT_EQ(waitpid(child, &status, 0), child);
        EXPECT_EQ(status, 0);
    }
    ARMCI_Barrier();
    return job_finish();
}
