/* What a program gets when it calls plain MPI_Init. Usage: default_mode CASE; see default_mode.sh.
 */
#include "job.h"

#include <unistd.h>

static void print_level(void)
{
    int level;

    MPI_Init(NULL, NULL);
    MPI_Query_thread(&level);
    printf("level: %s\n", level == MPI_THREAD_MULTIPLE ? "multiple" : "lower");
    fflush(stdout);
}

static void print_mode(void)
{
    job_start();
    shared_free(pass_round_the_ring(sizeof(long)));
    printf("mode: %s\n", ARMCIX_Mode());
    fflush(stdout);
}

/* ARMCI is linked in, but never started. */
static int only_mpi(void)
{
    print_level();
    job_pause_before_end(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}

static int plain(void)
{
    print_level();
    const long before = number_in("/proc/self/status", "Threads:");

    print_mode();
    printf("new threads: %ld\n", number_in("/proc/self/status", "Threads:") - before);
    return job_finish();
}

static int started_by_armci(void)
{
    ARMCI_Init();
    print_mode();
    return job_finish();
}

static int funneled(void)
{
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
    print_mode();
    return job_finish();
}

static int own_window(void)
{
    MPI_Win window;
    int word = -1;

    print_level();
    print_mode();
    MPI_Win_create(&word, sizeof word, 1, MPI_INFO_NULL, job_world, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&me, 1, MPI_INT, next, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    EXPECT_EQ(word, previous);
    MPI_Win_free(&window);
    return job_finish();
}

static int start_a_child(void)
{
    print_level();
    print_mode();
    /* NOLINTNEXTLINE(cert-env33-c) */
    EXPECT_EQ(
        system("env | grep -E 'THREAD_(LEVEL|SAFETY)|^(MV2|FI_CXI)|ATOMICS' | sed 's/^/child: /'"),
        0);
    return job_finish();
}

/* Prints the MPI ranks that the program is left with. */
static int name_ranks(void)
{
    int rank;

    armci_msg_init(NULL, NULL);
    ARMCI_Init();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    shared_free(pass_round_the_ring(sizeof(long)));
    printf("kept %d\n", rank);
    armci_msg_finalize();
    return 0;
}

/* The other ranks wait for rank 0 again and again, and the job is killed before its end. */
static int wait_and_be_killed(void)
{
    print_level();
    job_start();
    void **bases = shared_new(sizeof(long));

    for (int round = 0; round < 12; round++) {
        /* The short sleep lets rank 0 leave the barrier, where it would still serve the others. */
        usleep(me == 0 ? 400000 : 50000);
        if (me > 0)
            fetch_and_add(1, bases[0], 0);
        ARMCI_Barrier();
    }
    ARMCI_Error("the time limit", 1);
    return 1;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } cases[] = {{"only-mpi", only_mpi},         {"plain", plain},
                 {"by-armci", started_by_armci}, {"funneled", funneled},
                 {"own-window", own_window},     {"child", start_a_child},
                 {"ranks", name_ranks},          {"killed", wait_and_be_killed}};

    for (int i = 0; i < COUNT_OF(cases); i++)
        if (argc == 2 && strcmp(argv[1], cases[i].name) == 0)
            return cases[i].run();
    return 2;
}
