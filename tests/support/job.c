#include "job.h"

#include <glob.h>
#include <sys/resource.h>
#include <unistd.h>

int me, nproc, next, previous;
MPI_Comm job_world;

static int *node_leaders;

static void find_nodes(void)
{
    MPI_Comm node;
    int leader = me;

    node_leaders = new_array(nproc, sizeof *node_leaders);
    MPI_Comm_split_type(job_world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Bcast(&leader, 1, MPI_INT, 0, node);
    MPI_Allgather(&leader, 1, MPI_INT, node_leaders, 1, MPI_INT, job_world);
    MPI_Comm_free(&node);
}

static void expect_promise(const char *name, int actual)
{
    const char *promised = getenv(name);

    if (promised != NULL)
        EXPECT_EQ(actual, strtol(promised, NULL, 10));
}

static void start_mpi(int thread_level)
{
    int provided = MPI_THREAD_SINGLE;

    MPI_Initialized(&provided);
    if (!provided && thread_level == MPI_THREAD_SINGLE && job_has_setting("TEST_DEFAULT_MODE", "1"))
        MPI_Init(NULL, NULL);
    else if (!provided)
        MPI_Init_thread(NULL, NULL, thread_level, &provided);
    MPI_Query_thread(&provided);
    EXPECT(provided >= thread_level);
}

static void adopt_world(MPI_Comm world)
{
    /* By its profiling name, since it outlives the strict MPI's count of handles. */
    PMPI_Comm_dup(world, &job_world);
    MPI_Comm_rank(job_world, &me);
    MPI_Comm_size(job_world, &nproc);
    next = (me + 1) % nproc;
    previous = (me + nproc - 1) % nproc;
    find_nodes();
    expect_promise("TEST_RANKS", nproc);
    expect_promise("TEST_NODES", job_node_count());
    expectations_met = 0;
    snprintf(test_context, sizeof test_context, "on rank %d", me);
}

void job_start_mpi(int thread_level)
{
    start_mpi(thread_level);
    adopt_world(ARMCI_Initialized() ? ARMCI_COMM_WORLD : MPI_COMM_WORLD);
}

void job_start(void)
{
    const bool needs_threads = getenv("TEST_THREADS") != NULL || job_wants_threads();

    job_start_at(needs_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
}

void job_start_at(int thread_level)
{
    start_mpi(thread_level);
    if (ARMCI_Init() != 0)
        EXPECT(!"ARMCI_Init returns 0");
    adopt_world(ARMCI_COMM_WORLD);
    if (job_node_count() > 1 && (job_wants_threads() || getenv("ARMCI_PROGRESS_RANKS") != NULL) &&
        !job_has_servers())
        EXPECT(!"the servers that were asked for run");
    /* The self-test would hide a fault in mixing RMA with servers, by falling back. */
    if (job_has_servers() && job_has_setting("ARMCI_HARDWARE_RMA", "on") && job_node_count() > 1 &&
        getenv("STRICT_MPI_FAULTS") == NULL && strstr(ARMCIX_Mode(), "gets go by RMA") == NULL)
        EXPECT(!"puts and gets go by RMA");
    /* A fault in the shared path fails the self-test, and the tests would pass on the fallback. */
    if (job_node_count() < nproc && !job_has_setting("ARMCI_SHM", "0") &&
        getenv("STRICT_MPI_FAULTS") == NULL && strstr(ARMCIX_Window_kind(), "shared") == NULL)
        EXPECT(!"ranks on one node share memory");
}

int job_finish(void)
{
    long met = expectations_met;

    ARMCI_Finalize();
    MPI_Allreduce(MPI_IN_PLACE, &met, 1, MPI_LONG, MPI_SUM, job_world);
    if (me == 0)
        report_success(met);
    free(node_leaders);
    PMPI_Comm_free(&job_world);
    MPI_Finalize();
    return 0;
}

void job_pause_before_end(MPI_Comm comm)
{
    MPI_Barrier(comm);
    usleep(100000);
}

bool job_wants_threads(void)
{
    return job_has_setting("ARMCI_PROGRESS_THREAD", "1") || getenv("ARMCI_PROGRESS_CPUS") != NULL;
}

bool job_has_servers(void)
{
    return strstr(ARMCIX_Mode(), "server") != NULL;
}

bool job_has_network_card(void)
{
    glob_t cards = {.gl_pathc = 0};
    int found = glob("/sys/class/{infiniband,cxi}/*", GLOB_BRACE, NULL, &cards) == 0;

    globfree(&cards);
    MPI_Allreduce(MPI_IN_PLACE, &found, 1, MPI_INT, MPI_MAX, job_world);
    return found;
}

int job_node_count(void)
{
    int count = 0;

    for (int rank = 0; rank < nproc; rank++)
        count += node_leaders[rank] == rank;
    return count;
}

int job_node_of(int rank)
{
    return node_leaders[rank];
}

int job_rounds(int usual)
{
    return job_has_setting("TEST_CROWDED", "1") ? (usual + 9) / 10 : usual;
}

bool job_has_setting(const char *name, const char *value)
{
    const char *actual = getenv(name);

    return actual != NULL && strcmp(actual, value) == 0;
}

bool job_skips(bool cannot, const char *name, const char *reason)
{
    char line[256];

    /* One write, so that the lines of different ranks do not mix. */
    snprintf(line, sizeof line, "SKIPPED %s: %s\n", name, reason);
    if (cannot && write(STDOUT_FILENO, line, strlen(line)) < 0)
        EXPECT(!"the skip is reported");
    return cannot;
}

bool job_skips_measuring(const char *name)
{
    return job_skips(getenv("ASAN_OPTIONS") != NULL || getenv("TSAN_OPTIONS") != NULL, name,
                     "a sanitizer holds on to freed memory");
}

long job_memory(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");

    EXPECT(file != NULL && fgets(line, sizeof line, file) != NULL);
    fclose(file);
    return strtol(line + strcspn(line, " "), NULL, 10) * sysconf(_SC_PAGESIZE);
}

long job_peak_memory(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * KIB;
}

long number_in(const char *path, const char *label)
{
    FILE *file = fopen(path, "r");
    char line[256];
    long number = -1;

    EXPECT(file != NULL);
    while (fgets(line, sizeof line, file) != NULL)
        if (strncmp(line, label, strlen(label)) == 0)
            number = strtol(line + strlen(label), NULL, 10);
    fclose(file);
    EXPECT(number >= 0);
    return number;
}

void **shared_new(long bytes)
{
    void **bases = new_array(armci_msg_nproc(), sizeof *bases);

    if (ARMCI_Malloc(bases, bytes) != 0)
        EXPECT(!"ARMCI_Malloc succeeds");
    if (bytes > 0)
        memset(bases[armci_msg_me()], 0, (size_t)bytes);
    ARMCI_Barrier();
    return bases;
}

void shared_free(void **bases)
{
    if (ARMCI_Free(bases[armci_msg_me()]) != 0)
        EXPECT(!"ARMCI_Free succeeds");
    free(bases);
}

void **pass_round_the_ring(long bytes)
{
    const int rank = armci_msg_me();
    const int size = armci_msg_nproc();
    void **bases = shared_new(bytes);

    accumulate_long(rank + 1, bases[(rank + 1) % size], (rank + 1) % size);
    ARMCI_Barrier();
    EXPECT_EQ(*LONGS(bases[rank]), (rank + size - 1) % size + 1);
    return bases;
}

void accumulate_long(long amount, long *remote, int proc)
{
    long one = 1;

    ARMCI_Acc(ARMCI_ACC_LNG, &one, &amount, remote, sizeof amount, proc);
}

long fetch_and_add(int amount, long *remote, int proc)
{
    long old = -1;

    ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &old, remote, amount, proc);
    return old;
}
