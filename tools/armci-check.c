/* armci-check: tries this installation under the site's launcher, and says what to change.
 * Exit status: 0 all right, 1 something is wrong, 2 bad usage, 3 slow targets (with --strict). */
#include <armcix.h>

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define CELLS 64
#define BUSY_SECONDS 0.5

enum { WITHIN, BETWEEN, PLACEMENTS };
enum verdict { UNTRIED, RIGHT, WRONG };

static int me, nproc, nodes;
static int *node_of;
static void **bases;

/* The caller's own cells on `proc`. Behind everybody's lies one shared counter. */
static long *cells_on(int proc)
{
    return (long *)bases[proc] + (long)me * CELLS;
}

static long *counter_on(int proc)
{
    return (long *)bases[proc] + (long)nproc * CELLS;
}

/* The next rank on the caller's node, or on another; -1 if there is none. */
static int partner(int placement)
{
    for (int step = 1; step <= nproc; step++) {
        const int rank = (me + step) % nproc;

        if ((node_of[rank] == node_of[me]) == (placement == WITHIN))
            return rank;
    }
    return -1;
}

/* Writes with a put and adds with an accumulate, to every `step`-th cell, and reads all back. */
static bool transfers_work(int proc, int step, bool as_vector)
{
    const int cells = CELLS / step;
    long values[CELLS];
    long seen[CELLS] = {0};
    long two = 2;
    void *here[CELLS];
    void *there[CELLS];
    int packed[] = {8};
    int spread[] = {8 * step};
    int count[] = {8, cells};
    bool right = true;

    for (long i = 0; i < cells; i++) {
        values[i] = 1000L * me + i + step;
        here[i] = &values[i];
        there[i] = cells_on(proc) + i * step;
    }
    if (as_vector) {
        ARMCI_PutV(&(armci_giov_t){here, there, 8, cells}, 1, proc);
        ARMCI_AccV(ARMCI_ACC_LNG, &two, &(armci_giov_t){here, there, 8, cells}, 1, proc);
        for (int i = 0; i < cells; i++)
            here[i] = &seen[i];
        ARMCI_GetV(&(armci_giov_t){there, here, 8, cells}, 1, proc);
    } else {
        armci_hdl_t handle = {{0, 0}};

        ARMCI_PutS(values, packed, cells_on(proc), spread, count, 1, proc);
        ARMCI_AccS(ARMCI_ACC_LNG, &two, values, packed, cells_on(proc), spread, count, 1, proc);
        ARMCI_NbGetS(cells_on(proc), spread, seen, packed, count, 1, proc, &handle);
        ARMCI_Wait(&handle);
    }
    for (int i = 0; i < cells; i++)
        right &= seen[i] == 3 * values[i];
    return right;
}

static bool contiguous_works(int proc)
{
    return proc < 0 || transfers_work(proc, 1, false);
}

static bool strided_works(int proc)
{
    return proc < 0 || transfers_work(proc, 2, false);
}

static bool vector_works(int proc)
{
    return proc < 0 || transfers_work(proc, 4, true);
}

/* Every rank counts on its partner and on itself, so that remote and local updates meet. */
static bool counting_works(int proc, bool under_mutex)
{
    enum { ROUNDS = 20 };
    const int targets[] = {proc, me};
    long balance = 0;

    *counter_on(me) = 0;
    ARMCI_Barrier();
    for (; proc >= 0 && balance < ROUNDS; balance++) {
        const int target = targets[balance % 2];
        long old = 1;

        if (under_mutex) {
            ARMCI_Lock(0, target);
            ARMCI_PutValueLong(ARMCI_GetValueLong(counter_on(target), target) + 1,
                               counter_on(target), target);
            ARMCI_Unlock(0, target);
        } else if (balance % 4 < 2) {
            ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &old, counter_on(target), 1, target);
        } else {
            ARMCI_Acc(ARMCI_ACC_LNG, &old, &old, counter_on(target), sizeof old, target);
        }
    }
    ARMCI_Barrier();
    balance -= *counter_on(me);
    armci_msg_lgop(&balance, 1, "+");
    return balance == 0;
}

static bool atomics_work(int proc)
{
    return counting_works(proc, false);
}

static bool mutexes_work(int proc)
{
    return counting_works(proc, true);
}

static const struct {
    const char *name;
    bool (*works)(int proc); /* collective */
    const char *cure;
} operations[] = {
    {"contiguous put, acc, get", contiguous_works, "ARMCI_USE_WIN_ALLOCATE=0"},
    {"strided put, acc, get", strided_works, "ARMCI_STRIDED_METHOD=iov"},
    {"vector put, acc, get", vector_works, "ARMCI_IOV_METHOD=batched"},
    {"fetch-and-add against acc", atomics_work, "ARMCI_USE_WIN_ALLOCATE=0"},
    {"mutexes", mutexes_work, "ARMCI_USE_WIN_ALLOCATE=0"},
};

static bool check_operations(void)
{
    static const char *const words[] = {"-", "right", "WRONG"};
    bool all_right = true;

    if (me == 0)
        printf("%-27s %-14s %s\n", "", "within a node", "between nodes");
    for (size_t i = 0; i < sizeof operations / sizeof operations[0]; i++) {
        int verdicts[PLACEMENTS];

        for (int placement = 0; placement < PLACEMENTS; placement++) {
            const int proc = partner(placement);

            verdicts[placement] = !operations[i].works(proc) ? WRONG : proc >= 0 ? RIGHT : UNTRIED;
        }
        armci_msg_igop(verdicts, PLACEMENTS, "max");
        const bool wrong = verdicts[WITHIN] == WRONG || verdicts[BETWEEN] == WRONG;
        if (me == 0)
            printf("%-27s %-14s %s\n", operations[i].name, words[verdicts[WITHIN]],
                   words[verdicts[BETWEEN]]);
        if (me == 0 && wrong)
            printf("  try %s%s\n", operations[i].cure,
                   verdicts[WITHIN] == WRONG ? ", or ARMCI_SHM=0" : "");
        all_right &= !wrong;
    }
    return all_right;
}

/* Rank 0 counts on a partner that stays out of MPI. */
static bool check_progress(int placement)
{
    int busy = partner(placement);
    int served = 1;

    armci_msg_bcast(&busy, sizeof busy, 0);
    if (busy <= 0)
        return true;
    ARMCI_Barrier();
    if (me == 0) {
        long old;

        usleep(50000);
        const double began = armci_timer();
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &old, counter_on(busy), 1, busy);
        const double waited = armci_timer() - began;
        served = waited < BUSY_SECONDS / 2;
        printf("busy target on %s node: %s after %.3f ms\n",
               placement == WITHIN ? "this" : "another",
               served ? "served" : "NOT SERVED until it called MPI again,", waited * 1e3);
    } else {
        usleep((useconds_t)(BUSY_SECONDS * 1e6));
    }
    armci_msg_bcast(&served, sizeof served, 0);
    return served;
}

/* Through MPI alone, so that it is on the screen even if ARMCI cannot start. */
static void describe_job(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    struct statvfs shm;
    unsigned long room = statvfs("/dev/shm", &shm) == 0 ? shm.f_bavail * shm.f_frsize >> 20 : 0;
    MPI_Comm node;
    int length;
    int leader = me;

    node_of = ARMCI_Malloc_local(nproc * (long)sizeof *node_of);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Bcast(&leader, 1, MPI_INT, 0, node);
    MPI_Comm_free(&node);
    MPI_Allgather(&leader, 1, MPI_INT, node_of, 1, MPI_INT, MPI_COMM_WORLD);
    for (int rank = 0; rank < nproc; rank++)
        nodes += node_of[rank] == rank;
    MPI_Allreduce(MPI_IN_PLACE, &room, 1, MPI_UNSIGNED_LONG, MPI_MIN, MPI_COMM_WORLD);
    MPI_Get_library_version(version, &length);
    if (me != 0)
        return;
    printf("armci-rma %s\nMPI: %.*s\n", ARMCIX_Version(), (int)strcspn(version, ",\n"), version);
    printf("job: %d ranks on %d nodes\n", nproc, nodes);
    printf("room in /dev/shm: %lu MiB on the fullest node; beyond half of it, anonymous shared "
           "memory is used\n",
           room);
    if (nproc == 1)
        puts("  one rank tries little: start this with the launcher of this MPI, on two nodes");
}

static int check(bool strict)
{
    ARMCI_Init();
    bases = ARMCI_Malloc_local(nproc * (long)sizeof *bases);
    if (ARMCI_Malloc(bases, (nproc * (long)CELLS + 1) * (long)sizeof(long)) != 0 ||
        ARMCI_Create_mutexes(1) != 0)
        ARMCI_Error("there is not even memory for this check", 1);
    if (me == 0)
        printf("window kind: %s\n", ARMCIX_Window_kind());
    if (me == 0 && partner(WITHIN) != me && strstr(ARMCIX_Window_kind(), "shared") == NULL)
        puts("  ranks on one node share no memory; unset ARMCI_SHM, or see why with "
             "ARMCI_VERBOSE=1");
    const bool right = check_operations();
    const bool served_within = check_progress(WITHIN);
    const bool served = check_progress(BETWEEN) && served_within;

    if (me == 0 && !served)
        puts("  try ARMCI_PROGRESS_THREAD=1; a program that calls MPI_Init itself also needs\n"
             "  MPIR_CVAR_DEFAULT_THREAD_LEVEL=MPI_THREAD_MULTIPLE (MPICH) or\n"
             "  OMPI_MPI_THREAD_LEVEL=3 (Open MPI; version 4 then needs OMPI_MCA_osc=sm,ucx)");
    if (me == 0)
        printf("verdict: %s\n", !right   ? "WRONG RESULTS"
                                : served ? "all right"
                                         : "all right, but slow on busy targets");
    ARMCI_Finalize();
    ARMCI_Free_local(bases);
    return !right ? 1 : strict && !served ? 3 : 0;
}

int main(int argc, char **argv)
{
    const bool strict = argc == 2 && strcmp(argv[1], "--strict") == 0;
    const bool help = argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0);

    if (argc > 1 && !strict) {
        fputs("Usage: mpiexec -n RANKS armci-check [--strict]\n"
              "Exits with 0 if all is right, and with 1 if not. With --strict, it exits with 3\n"
              "if all is right but a busy target is not served.\n",
              help ? stdout : stderr);
        return help ? 0 : 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    /* A check that hangs should say where. */
    setenv("ARMCI_TIMEOUT", "60", 0);
    armci_msg_init(&argc, &argv);
    me = armci_msg_me();
    nproc = armci_msg_nproc();
    describe_job();
    const int status = check(strict);
    ARMCI_Free_local(node_of);
    armci_msg_finalize();
    return status;
}
