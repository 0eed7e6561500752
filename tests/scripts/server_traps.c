/* Jobs that lean on a server's weak spots. Usage: server_traps CASE; servers.sh runs each. */
#include "job.h"
#include "turns.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

/* With hidden ranks, the last process of the job is the server of the last rank. */
#define LAST_PROCESS (-1)

static pid_t find_process(int mpi_rank)
{
    int size;
    int is_running;
    long pid = getpid();

    MPI_Initialized(&is_running);
    if (!is_running)
        MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Bcast(&pid, 1, MPI_LONG, mpi_rank == LAST_PROCESS ? size - 1 : mpi_rank, MPI_COMM_WORLD);
    return (pid_t)pid;
}

/* Starts enough to hold every slot and buffer that a server begins with, if each stalls. */
static void start_transfers_that_stall(long *terms, long *sums, long *seen, long cells, int target)
{
    enum { CELLS_IN_A_MESSAGE = 2000 };

    for (long i = 0; i < 24; i++) {
        long *part = sums + cells + i * CELLS_IN_A_MESSAGE;

        if (me % 2 == 0)
            ARMCI_NbPut(terms, part, sizeof(long[CELLS_IN_A_MESSAGE]), target, NULL);
        else
            ARMCI_NbGet(part, seen + i * CELLS_IN_A_MESSAGE, sizeof(long[CELLS_IN_A_MESSAGE]),
                        target, NULL);
    }
    ARMCI_NbAcc(ARMCI_ACC_LNG, (long[]){1}, terms, sums, (int)cells * 8, target, NULL);
}

/* Some ranks start large transfers and leave MPI, and the last of their node must get through to
 * the same server. */
static void stalled_callers(void)
{
    const long cells = 256 * KIB;
    const int bytes = (int)(cells * (long)sizeof(long));
    long *terms = new_array(cells, sizeof *terms);
    long *seen = new_array(cells, sizeof *seen);

    job_start();
    turns_start();
    const int target = nproc - 1;
    void **bases = shared_new(2L * bytes);
    long *sums = bases[target];
    terms[cells - 1] = 1;
    if (me < target - 1) {
        fetch_and_add(0, sums, target);
        await_turn(me);
        start_transfers_that_stall(terms, sums, seen, cells, target);
        give_turn(me + 1);
        await_turn(target);
    } else if (me == target - 1) {
        await_turn(me);
        for (int round = 0; round < 100; round++)
            EXPECT_EQ(fetch_and_add(1, sums, target), round);
        ARMCI_Acc(ARMCI_ACC_LNG, (long[]){1}, terms, sums, bytes, target);
        ARMCI_Get(sums, seen, bytes, target);
        EXPECT(seen[0] == 100 && seen[cells - 1] >= 1);
        give_turn(target);
    }
    ARMCI_Barrier();
    EXPECT_EQ(ARMCI_GetValueLong(sums + cells - 1, target), target);
    turns_finish();
    free(seen);
    free(terms);
    shared_free(bases);
}

/* A server that answers nothing gets only a window of requests; the rest wait at the caller. */
static void flow_control(void)
{
    enum { PUTS = 900 };
    const pid_t server = find_process(LAST_PROCESS);

    job_start();
    const int target = nproc - 1;
    void **bases = shared_new(sizeof(long[PUTS]));
    if (me == 0) {
        fetch_and_add(0, bases[target], target);
        const long long before = ARMCIX_Counter("server_requests");
        kill(server, SIGSTOP);
        usleep(100000);
        for (long i = 0; i < PUTS; i++)
            ARMCI_NbPutValueLong(i + 1, LONGS(bases[target]) + i, target, NULL);
        const long long sent = ARMCIX_Counter("server_requests") - before;
        kill(server, SIGCONT);
        EXPECT(sent >= 1 && sent <= 33);
    }
    ARMCI_Barrier();
    for (long i = 0; me == target && i < PUTS; i++)
        EXPECT_EQ(LONGS(bases[me])[i], i + 1);
    shared_free(bases);
}

/* A burst of blocking puts meets a busy server, and the caller then makes no call until the last
 * byte has arrived. servers.sh gives the sockets small buffers. A failure is a hang. */
static void unsent_tail(void)
{
    enum { BYTES = 8000, MOST_PUTS = 24 };
    static char data[BYTES];
    const pid_t server = find_process(LAST_PROCESS);

    job_start();
    turns_start();
    const int target = nproc - 1;
    void **bases = shared_new((long)MOST_PUTS * BYTES);

    for (long puts = 1; puts <= MOST_PUTS; puts++) {
        const atomic_char *last_byte = (atomic_char *)bases[me] + puts * BYTES - 1;

        if (me == target) {
            kill(server, SIGSTOP);
            give_turn(2 * puts - 1);
            usleep(20000);
            kill(server, SIGCONT);
            while (*last_byte != puts)
                usleep(200);
            give_turn(2 * puts);
        } else if (me == 0) {
            await_turn(2 * puts - 1);
            memset(data, (int)puts, sizeof data);
            for (long put = 0; put < puts; put++)
                ARMCI_Put(data, (char *)bases[target] + put * BYTES, BYTES, target);
            await_turn(2 * puts);
        }
        ARMCI_Barrier();
    }
    EXPECT_EQ(ARMCI_GetValueInt(bases[target], target), MOST_PUTS * 0x01010101);
    turns_finish();
    shared_free(bases);
}

/* A put by RMA beside servers must arrive without a later call too. The strict MPI holds it until a
 * full flush. A failure is a hang. */
static void put_by_rma_arrives(void)
{
    job_start();
    turns_start();
    const int target = nproc - 1;
    void **bases = shared_new(sizeof(long));

    for (long long requests = -1; me == 0 && requests != ARMCIX_Counter("server_requests");) {
        requests = ARMCIX_Counter("server_requests");
        ARMCI_GetValueLong(bases[target], target);
    }
    for (long round = 1; round <= 2; round++) {
        const long long requests = ARMCIX_Counter("server_requests");
        armci_hdl_t handle = {{0, 0}};

        if (me == 0 && round == 1)
            ARMCI_PutValueLong(round, bases[target], target);
        else if (me == 0)
            ARMCI_NbPutValueLong(round, bases[target], target, &handle), ARMCI_Wait(&handle);
        while (me == target && atomic_load((atomic_long *)bases[me]) != round)
            ARMCIX_Progress();
        if (me == target)
            give_turn(round);
        await_turn(round);
        EXPECT_EQ(ARMCIX_Counter("server_requests"), requests);
    }
    turns_finish();
    shared_free(bases);
}

/* Rank 0 waits in a loop of gets by RMA for rank 2 to report, on rank 1, that a run of accumulates
 * has arrived. The last of these have been held back to share a message. A failure is a hang. */
static void held_calls_leave(void)
{
    enum { CALLS = 40 };
    long one = 1;

    job_start();
    void **bases = shared_new(sizeof(long));

    for (long long requests = -1; me == 0 && requests != ARMCIX_Counter("server_requests");) {
        requests = ARMCIX_Counter("server_requests");
        ARMCI_GetValueLong(bases[1], 1);
    }
    for (int call = 0; me == 0 && call < CALLS; call++)
        ARMCI_NbAcc(ARMCI_ACC_LNG, &one, &one, bases[2], sizeof one, 2, NULL);
    while (me == 0 && ARMCI_GetValueLong(bases[1], 1) == 0)
        continue;
    while (me == 2 && atomic_load((atomic_long *)bases[me]) != CALLS)
        ARMCIX_Progress();
    if (me == 2)
        ARMCI_PutValueLong(1, bases[1], 1);
    ARMCI_Barrier();
    EXPECT_EQ(*LONGS(bases[me]), me == 2 ? CALLS : me);
    shared_free(bases);
}

static long requests_for_adds(int adds, long *counter, int *drawn)
{
    const long long before = ARMCIX_Counter("server_requests");

    for (int add = 0; me < nproc - 1 && add < adds; add++)
        drawn[fetch_and_add(1, counter, nproc - 1)]++;
    long requests = (long)(ARMCIX_Counter("server_requests") - before);

    armci_msg_lgop(&requests, 1, "+");
    return requests;
}

/* All ranks of the first node add to the last rank's counter while its server is busy. The first
 * add goes alone, and the others share a request. */
static void contended_counter(void)
{
    enum { FREE_ADDS = 100 };
    const pid_t server = find_process(LAST_PROCESS);

    job_start();
    const int callers = nproc - 1;
    const int total = callers * (2 + FREE_ADDS);
    void **bases = shared_new(sizeof(long));
    int *drawn = new_array(total, sizeof *drawn);

    requests_for_adds(1, bases[callers], drawn);
    if (me == callers)
        kill(server, SIGSTOP);
    MPI_Barrier(job_world);
    if (me == callers) {
        usleep(500000);
        kill(server, SIGCONT);
    }
    EXPECT(requests_for_adds(1, bases[callers], drawn) <= callers / 4);
    const long requests = requests_for_adds(FREE_ADDS, bases[callers], drawn);

    if (me == 0)
        printf("MEASURED %d adds from %d ranks took %ld requests\n", callers * FREE_ADDS, callers,
               requests);
    armci_msg_igop(drawn, total, "+");
    for (int number = 0; number < total; number++)
        EXPECT_EQ(drawn[number], 1);
    free(drawn);
    shared_free(bases);
}

static void **thread_bases;
static atomic_int waits_begun;

static void *wait_for_last_rank(void *how)
{
    long *word = thread_bases[nproc - 1];

    /* The first call of a second thread waits until the first thread is outside the library. */
    ARMCI_GetValueLong(thread_bases[1], 1);
    waits_begun++;
    if (*(int *)how == 0)
        fetch_and_add(1, word, nproc - 1);
    else
        accumulate_long(1, word, nproc - 1), ARMCI_Fence(nproc - 1);
    return NULL;
}

/* Two threads wait for a rank that does not answer until the main thread has worked with another. A
 * failure is a hang. It needs three nodes, with hidden ranks or in pure RMA. */
static void waiting_threads(void)
{
    pthread_t threads[2];
    int hows[] = {0, 1};
    int level;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    const pid_t server = find_process(LAST_PROCESS);

    job_start_at(MPI_THREAD_MULTIPLE);
    turns_start();
    thread_bases = shared_new(sizeof(long));
    for (int proc = 0; proc < nproc; proc++)
        fetch_and_add(0, thread_bases[proc], proc);
    ARMCI_Barrier();
    if (me == nproc - 1) {
        if (job_has_servers())
            kill(server, SIGSTOP);
        give_turn(1);
        await_turn(2);
        kill(server, SIGCONT);
    } else if (me == 0) {
        await_turn(1);
        for (int i = 0; i < 2; i++)
            EXPECT_EQ(pthread_create(&threads[i], NULL, wait_for_last_rank, &hows[i]), 0);
        while (waits_begun < 2)
            usleep(1000);
        usleep(50000);
        for (int round = 0; round < 20; round++)
            EXPECT_EQ(fetch_and_add(1, thread_bases[1], 1), round);
        give_turn(2);
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
    }
    ARMCI_Barrier();
    EXPECT_EQ(ARMCI_GetValueLong(thread_bases[nproc - 1], nproc - 1), 2);
    turns_finish();
    shared_free(thread_bases);
}

static void lose_server(int signal_number)
{
    const pid_t server = find_process(LAST_PROCESS);

    job_start();
    void **bases = shared_new(sizeof(long));
    if (me == 0) {
        /* The launcher may end the job before it has passed this on, so give it time. */
        puts("losing the server");
        fflush(stdout);
        usleep(200000);
        kill(server, signal_number);
        usleep(100000);
        fetch_and_add(1, bases[nproc - 1], nproc - 1);
        EXPECT(!"an operation outlives its server");
    }
    pause();
}

static void killed_server(void)
{
    lose_server(SIGKILL);
}

static void stopped_server(void)
{
    lose_server(SIGSTOP);
}

/* The servers outlive ARMCI_Finalize, and also serve a world made of some of the ranks. */
static void restarts(void)
{
    int mpi_rank;
    MPI_Comm half;

    job_start();
    MPI_Comm_rank(MPI_COMM_WORLD, &mpi_rank);
    EXPECT_EQ(mpi_rank == 0, me == 0);
    for (int life = 0; life < 100; life++) {
        ARMCI_Finalize();
        EXPECT(armci_msg_me() == me && armci_msg_nproc() == nproc);
        ARMCI_Init();
        EXPECT(job_has_servers() && armci_msg_nproc() == nproc);
        free(pass_round_the_ring(sizeof(long)));
    }
    ARMCI_Finalize();
    MPI_Comm_split(job_world, me % 2, -me, &half);
    EXPECT_EQ(ARMCI_Init_mpi_comm(half), 1);
    free(pass_round_the_ring(sizeof(long)));
    MPI_Comm_free(&half);
}

/* As under GA_Initialize_comm, which starts twice and finalizes once. */
static void returning(void)
{
    int hidden = 0;

    MPI_Init(NULL, NULL);
    for (int life = 0; life < 2; life++) {
        if (ARMCI_Init_mpi_comm(MPI_COMM_WORLD) == 1) {
            ARMCI_Init();
            free(pass_round_the_ring(sizeof(long)));
            ARMCI_Finalize();
        } else {
            hidden++;
        }
        EXPECT(!ARMCI_Initialized());
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Allreduce(MPI_IN_PLACE, &hidden, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    job_start();
    EXPECT_EQ(hidden, 2 * job_node_count());
}

static void plain_mpi_init(void)
{
    int level;

    MPI_Init(NULL, NULL);
    MPI_Query_thread(&level);
    job_start_at(MPI_THREAD_SINGLE);
    free(pass_round_the_ring(sizeof(long)));
    if (me == 0)
        printf("level %s; %s\n", level == MPI_THREAD_MULTIPLE ? "multiple" : "lower",
               ARMCIX_Mode());
}

/* RMA is forced on, but must not be used until the target has been seen to answer it. */
static void first_rma_to_a_rank(void)
{
    job_start();
    turns_start();
    const int target = nproc - 1;
    void **bases = shared_new(sizeof(long));
    *LONGS(bases[me]) = me + 1;
    ARMCI_Barrier();
    if (me == target) {
        give_turn(1);
        await_turn(2);
    } else if (me == 0) {
        await_turn(1);
        for (int round = 0; round < 20; round++)
            EXPECT_EQ(ARMCI_GetValueLong(bases[target], target), nproc);
        give_turn(2);
        for (long long requests = -1; requests != ARMCIX_Counter("server_requests");) {
            requests = ARMCIX_Counter("server_requests");
            EXPECT_EQ(ARMCI_GetValueLong(bases[target], target), nproc);
        }
    }
    turns_finish();
    shared_free(bases);
}

/* Where the network card copies, a long accumulate is one bulk request, and needs no more for its
 * fence. */
static void long_accumulate(void)
{
    enum { CELLS = 30000 };
    long *terms = new_array(CELLS, sizeof *terms);

    job_start();
    void **bases = shared_new(sizeof(long[CELLS]));
    const long long before = ARMCIX_Counter("server_requests");

    terms[CELLS - 1] = 7;
    ARMCI_Acc(ARMCI_ACC_LNG, (long[]){2}, terms, bases[next], sizeof(long[CELLS]), next);
    ARMCI_Fence(next);
    EXPECT_EQ(ARMCIX_Counter("server_requests") - before, 1);
    ARMCI_Barrier();
    EXPECT_EQ(LONGS(bases[me])[CELLS - 1], 14);
    free(terms);
    shared_free(bases);
}

static long peak_memory_of(pid_t pid)
{
    char line[128];
    long kib = 0;

    snprintf(line, sizeof line, "/proc/%d/status", pid);
    FILE *file = fopen(line, "r");
    while (file != NULL && kib == 0 && fgets(line, sizeof line, file) != NULL)
        kib = strncmp(line, "VmHWM:", 6) == 0 ? strtol(line + 6, NULL, 10) : 0;
    EXPECT(file != NULL && kib > 0 && fclose(file) == 0);
    return kib * KIB;
}

/* With a thread as its host, the last process is the server only if it is alone on its node. */
static void flood(void)
{
    enum { ACCUMULATES = 1000000, CELLS = 512 };
    const pid_t server = find_process(LAST_PROCESS);
    long one = 1;
    long total = 0;

    job_start();
    const int target = nproc - 1;
    void **bases = shared_new(sizeof(long[CELLS]));
    const long before = peak_memory_of(server);
    for (long i = 0; i < ACCUMULATES; i++)
        ARMCI_NbAcc(ARMCI_ACC_LNG, &one, &one, LONGS(bases[target]) + i % CELLS, 8, target, NULL);
    ARMCI_Barrier();
    for (int cell = 0; cell < CELLS; cell++)
        total += LONGS(bases[me])[cell];
    EXPECT_EQ(total, me == target ? (long)ACCUMULATES * nproc : 0);
    const long growth = peak_memory_of(server) - before;
    if (!job_skips_measuring("growth"))
        EXPECT(growth < 32 * MIB);
    if (me == 0)
        printf("MEASURED the server grew by %ld KiB\n", growth / KIB);
    shared_free(bases);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"stalled-callers", stalled_callers},
                 {"flow-control", flow_control},
                 {"contended-counter", contended_counter},
                 {"unsent-tail", unsent_tail},
                 {"put-by-rma", put_by_rma_arrives},
                 {"held-calls", held_calls_leave},
                 {"waiting-threads", waiting_threads},
                 {"killed-server", killed_server},
                 {"stopped-server", stopped_server},
                 {"restarts", restarts},
                 {"returning", returning},
                 {"plain-mpi-init", plain_mpi_init},
                 {"first-rma", first_rma_to_a_rank},
                 {"long-accumulate", long_accumulate},
                 {"flood", flood}};

    for (int i = 0; argc == 2 && i < COUNT_OF(cases); i++)
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return job_finish();
        }
    return 2;
}
