/* Ways to end MPI. Usage: mpi_finalize CASE; mpi_finalize.sh runs each. */
#include "job.h"

#include <unistd.h>

static long threads_without_servers;
static void **counters, **other_array;

static long count_threads(void)
{
    return number_in("/proc/self/status", "Threads:");
}

/* Runs inside MPI_Finalize, before the library's own callback. */
static int check_in_mpi_finalize(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
#if defined(MPICH) || defined(MPI_ABI_VERSION)
    /* A thread that has been joined can stay in the kernel's count for a moment. */
    for (int tries = 0; tries < 1000 && count_threads() > threads_without_servers; tries++)
        usleep(1000);
    EXPECT_EQ(count_threads(), threads_without_servers);
#endif
    /* Libraries clean up in such callbacks, so ARMCI must still work. */
    ARMCI_Barrier();
    EXPECT_EQ(ARMCI_GetValueLong(counters[0], 0), 200 * (nproc - 1));
    ARMCI_Barrier();
    shared_free(counters);
    shared_free(other_array);
    if (me == 0)
        report_success(expectations_met);
    return MPI_SUCCESS;
}

/* Rank 0 reaches MPI_Finalize while the others still need its server thread. */
static void leave_armci_running(void)
{
    int key;

    job_start_mpi(MPI_THREAD_MULTIPLE);
    threads_without_servers = count_threads();
    job_start();
    EXPECT(job_has_servers());
    counters = shared_new(16 * MIB);
    other_array = shared_new(16 * MIB);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, check_in_mpi_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    for (int add = 0; me > 0 && add < 200; add++)
        fetch_and_add(1, counters[0], 0);
    MPI_Finalize();
}

static void end_both(void)
{
    job_start();
    shared_free(pass_round_the_ring(sizeof(long)));
    job_finish();
    /* If a hidden rank upsets the launcher, the job is killed before this line appears. */
    usleep(300000);
    puts("the program goes on");
}

static void start_twice(void)
{
    job_start();
    ARMCI_Finalize();
    EXPECT_EQ(armci_msg_nproc(), nproc);
    ARMCI_Init();
    EXPECT_EQ(armci_msg_nproc(), nproc);
    shared_free(pass_round_the_ring(sizeof(long)));
    printf("second mode: %s\n", ARMCIX_Mode());
    job_finish();
}

static void end_by_armci(void)
{
    job_start();
    shared_free(pass_round_the_ring(sizeof(long)));
    if (me == 0)
        report_success(expectations_met);
    armci_msg_finalize();
}

static void use_a_session(void)
{
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    int had_world;
    int has_world;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &me);
    /* Intel MPI starts its world together with a session. */
    MPI_Initialized(&had_world);
    for (int life = 0; life < 2; life++) {
        int sent = 7;
        int received = 0;

        EXPECT_EQ(ARMCI_Init_mpi_comm(comm), 1);
        shared_free(pass_round_the_ring(sizeof(long)));
        armci_msg_snd(5, &sent, sizeof sent, me);
        armci_msg_rcv(5, &received, sizeof received, NULL, me);
        EXPECT_EQ(received, sent);
        ARMCI_Finalize();
    }
    MPI_Initialized(&has_world);
    EXPECT_EQ(has_world, had_world);
    job_pause_before_end(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    if (me == 0)
        report_success(expectations_met);
#endif
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"running", leave_armci_running},
                 {"both", end_both},
                 {"twice", start_twice},
                 {"by-armci", end_by_armci},
                 {"session", use_a_session}};

#ifdef TAKES_ADDRESS
    /* Without -fPIC, this makes the function's address that of a stub in the program. */
    int (*volatile address)(void) = PMPI_Finalize;
    EXPECT(address != NULL);
#endif
    for (int i = 0; i < COUNT_OF(cases); i++)
        if (argc == 2 && strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    return 2;
}
