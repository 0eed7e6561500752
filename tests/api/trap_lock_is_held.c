/* MPI_Win_lock may return before the lock is held, but ARMCI_Lock may not. One rank takes a mutex
 * and holds it until a contender is asking for it too. When the contender gets the mutex, it must
 * see what the holder wrote just before unlocking. */
#include "job.h"

#include <unistd.h>

enum { LOCKED = 1, CONTENDING };

static void hold(int host, int contender, long *word, long value)
{
    ARMCI_Lock(0, host);
    armci_msg_snd(LOCKED, NULL, 0, contender);
    armci_msg_rcv(CONTENDING, NULL, 0, NULL, contender);
    /* This gives a faulty ARMCI_Lock the time to let the contender in. */
    usleep(2000);
    ARMCI_PutValueLong(value, word, contender);
    ARMCI_Unlock(0, host);
}

static void contend(int host, int holder, const long *word, long value)
{
    armci_msg_rcv(LOCKED, NULL, 0, NULL, holder);
    armci_msg_snd(CONTENDING, NULL, 0, holder);
    ARMCI_Lock(0, host);
    EXPECT_EQ(*word, value);
    ARMCI_Unlock(0, host);
}

int main(void)
{
    job_start();
    /* A single rank would have no contender, and would pass with any lock. */
    EXPECT(nproc > 1);
    void **bases = shared_new(sizeof(long));
    ARMCI_Create_mutexes(1);

    /* With up to four ranks, these rounds try every contender with every host. */
    for (int round = 0; round < 12; round++) {
        const int host = round % nproc;
        const int contender = nproc - 1 - round / nproc % (nproc - 1);

        if (me == 0)
            hold(host, contender, bases[contender], round + 1);
        if (me == contender)
            contend(host, 0, bases[contender], round + 1);
        MPI_Barrier(job_world);
    }
    shared_free(bases);
    return job_finish();
}
