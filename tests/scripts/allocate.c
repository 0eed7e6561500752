/* Usage: allocate MIB [WORD]... Allocates that much on each rank and uses all of it. Whatever
 * happens, the library must go on working. The words are
 *   refused       expect a refusal
 *   pieces        ask for one MiB at a time, until refused if that is expected
 *   rivals        each rank asks in a group of its own, and just one must succeed
 *   after-idle    first leave 7 MiB a rank idle in a pool
 *   charged       the control group's usage follows what the ranks take
 *   own-network   each rank enters a network namespace of its own
 *   little-space  a rank may map only half as much again as it asks for
 *   small-files   "ulimit -f" is 100 MiB, once MPI has made its own files
 *   part-files    "ulimit -f" leaves room for one rank's part, but not for two
 *   one-numa-node all memory must come from the first
 *   small-pages   the kernel gives no huge pages
 *   old-kernel    see mock_system.h
 */
#include "job.h"
#include "mock_system.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static char **words;

static bool has_word(const char *word)
{
    for (char **given = words; *given != NULL; given++)
        if (strcmp(*given, word) == 0)
            return true;
    return false;
}

static bool is_left_out_of_core_dumps(const void *address)
{
    FILE *file = fopen("/proc/self/smaps", "r");
    char line[512];
    bool is_inside = false;

    EXPECT(file != NULL);
    while (fgets(line, sizeof line, file) != NULL && !(is_inside && strstr(line, "VmFlags:"))) {
        char *end;
        const uintptr_t start = strtoul(line, &end, 16);

        if (*end == '-')
            is_inside =
                start <= (uintptr_t)address && (uintptr_t)address < strtoul(end + 1, NULL, 16);
    }
    fclose(file);
    EXPECT(is_inside);
    return strstr(line, " dd") != NULL;
}

static void use(void **bases, long bytes)
{
    const long long operations = ARMCIX_Counter("rma_operations");
    const long last = bytes / (long)sizeof(long) - 1;

    memset(bases[me], 1, (size_t)bytes);
    ARMCI_Barrier();
    ARMCI_PutValueLong(me, LONGS(bases[next]) + last, next);
    ARMCI_Barrier();
    EXPECT_EQ(LONGS(bases[me])[last], previous);
    EXPECT(!is_left_out_of_core_dumps(bases[me]));
    if (job_node_of(next) == job_node_of(me) && !job_has_setting("ARMCI_SHM", "0")) {
        EXPECT_EQ(ARMCIX_Counter("rma_operations"), operations);
        EXPECT_EQ(LONGS(bases[next])[last], me);
        EXPECT(is_left_out_of_core_dumps(bases[next]));
    }
    shared_free(bases);
}

static void limit_address_space(long more_bytes)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    struct rlimit limit;

    EXPECT(file != NULL && fgets(line, sizeof line, file) != NULL);
    fclose(file);
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = (rlim_t)(strtol(line, NULL, 10) * sysconf(_SC_PAGESIZE) + more_bytes);
    EXPECT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
}

static void limit_files(long bytes)
{
    EXPECT_EQ(setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)bytes, (rlim_t)bytes}), 0);
}

static void allocate_as_rivals(long bytes)
{
    ARMCI_Group alone;
    void *base;

    ARMCI_Group_create(1, &me, &alone);
    ARMCI_Barrier();
    int winners = ARMCI_Malloc_group(&base, bytes, &alone) == 0;
    armci_msg_igop(&winners, 1, "+");
    EXPECT_EQ(winners, 1);
    ARMCI_Free_group(base, &alone);
    ARMCI_Group_free(&alone);
}

/* Returns how many it got; what it has got must survive a refusal. */
static long allocate_pieces(long count)
{
    void **bases = new_array(count * nproc, sizeof *bases);
    long made = 0;

    for (; made < count && ARMCI_Malloc(bases + made * nproc, MIB) == 0; made++)
        memset(bases[made * nproc + me], (int)made % 100 + 1, MIB);
    for (long i = 0; i < made; i++) {
        const char *piece = bases[i * nproc + me];

        EXPECT(piece[0] == i % 100 + 1 && memcmp(piece, piece + 1, MIB - 1) == 0);
        ARMCI_Free(bases[i * nproc + me]);
    }
    free(bases);
    return made;
}

static void allocate(long mib)
{
    if (has_word("rivals")) {
        allocate_as_rivals(mib * MIB);
    } else if (has_word("pieces")) {
        const long made = allocate_pieces(mib);

        EXPECT(has_word("refused") ? made > mib / 2 && made < mib : made == mib);
    } else if (has_word("refused")) {
        void **bases = new_array(nproc, sizeof *bases);

        EXPECT(ARMCI_Malloc(bases, mib * MIB) != 0);
        free(bases);
    } else {
        use(shared_new(mib * MIB), mib * MIB);
    }
}

int main(int argc, char **argv)
{
    /* Hidden ranks must leave before the test counts the ranks. */
    if (getenv("ARMCI_PROGRESS_RANKS") != NULL)
        job_start();
    else
        job_start_mpi(MPI_THREAD_SINGLE);
    EXPECT(argc > 1);
    const long mib = strtol(argv[1], NULL, 10);

    words = argv + 1;
    mock_old_kernel = has_word("old-kernel");
    if (has_word("own-network"))
        EXPECT_EQ(unshare(CLONE_NEWNET), 0);
    if (has_word("small-files"))
        limit_files(100 * MIB);
    if (has_word("part-files"))
        limit_files(mib * MIB * 3 / 2);
    if (has_word("one-numa-node"))
        EXPECT_EQ(syscall(SYS_set_mempolicy, MPOL_BIND, &(unsigned long){1}, 2), 0);
    if (has_word("small-pages"))
        EXPECT_EQ(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0);
    if (!ARMCI_Initialized())
        ARMCI_Init();
    if (has_word("charged"))
        mock_start_charging();
    if (has_word("little-space"))
        limit_address_space(mib * MIB * 3 / 2);
    if (has_word("after-idle"))
        shared_free(shared_new(7 * MIB));
    mock_msync_calls = 0;
    allocate(mib);
    /* MPICH does call it for each page of a rank that has its node to itself. */
    EXPECT(mock_msync_calls < 100 || job_node_count() == nproc);
    use(shared_new(KIB), KIB);
    return job_finish();
}
