/* Where polling threads go, on made-up nodes of 128 cores: two sockets, each a domain of memory,
 * and processors i and i + 128 on core i. */
#include "os/processors.h"
#include "base/text.h"
#include "expect.h"
#include "os/rdma.h"

#include <errno.h>
#include <ftw.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CORES = 128 };

static struct arx_topology topology;
static struct arx_binding ranks[2 * CORES];
static size_t kernel_mask_bytes;

/* Stands in for a kernel with more possible processors than a cpu_set_t holds. */
int sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset)
{
    errno = EINVAL;
    if (cpusetsize < kernel_mask_bytes)
        return -1;
    memset(cpuset, 0, cpusetsize);
    return syscall(SYS_sched_getaffinity, pid, cpusetsize, cpuset) > 0 ? 0 : -1;
}

static cpu_set_t set_of(const char *list)
{
    cpu_set_t set;

    EXPECT(arx_text_parse_processors(list, &set));
    return set;
}

static void expect_list(cpu_set_t set, const char *expected)
{
    arx_text_format_processors(&set, test_context, sizeof test_context);
    EXPECT(strcmp(test_context, expected) == 0);
}

static void write_file(char *path, const char *text)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    EXPECT(file != NULL && fprintf(file, "%s\n", text) > 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void read_made_up_node(void)
{
    char folder[] = "topology.XXXXXX";
    char path[128];
    char list[32];

    EXPECT(mkdtemp(folder) != NULL);
    for (int processor = 0; processor < 2 * CORES; processor++) {
        snprintf(path, sizeof path, "%s/cpu/cpu%d/topology/thread_siblings_list", folder,
                 processor);
        snprintf(list, sizeof list, "%d,%d", processor % CORES, processor % CORES + CORES);
        write_file(path, list);
    }
    /* The last domain is memory with no processors. */
    for (int domain = 0; domain < 3; domain++) {
        snprintf(path, sizeof path, "%s/node/node%d/cpulist", folder, domain);
        write_file(path, (const char *[]){"0-63,128-191", "64-127,192-255", ""}[domain]);
    }
    arx_topology_read(&topology, folder);
    EXPECT_EQ(nftw(folder, remove_entry, 8, FTW_DEPTH), 0);
}

/* Binds a rank to each processor of `bound`, or to its whole core. Returns what is spare. */
static cpu_set_t bind_ranks(const char *allowed, const char *bound, bool to_cores, int *count)
{
    const cpu_set_t processors = set_of(bound);
    const cpu_set_t cpuset = set_of(allowed);

    *count = 0;
    for (size_t processor = 0; processor < CORES; processor++)
        if (CPU_ISSET(processor, &processors)) {
            ranks[*count] = (struct arx_binding){.threads = 1};
            CPU_SET(processor, &ranks[*count].processors);
            CPU_SET(processor + (to_cores ? CORES : 0), &ranks[*count].processors);
            ++*count;
        }
    return arx_processors_spare(&cpuset, ranks, *count);
}

/* The hosts are the first rank and the last. */
static void expect_places(const char *allowed, const char *bound, bool to_cores, int first,
                          int second, int sharing)
{
    struct arx_placement placements[2];
    cpu_set_t busy = set_of(allowed);
    int count;
    const cpu_set_t spare = bind_ranks(allowed, bound, to_cores, &count);

    snprintf(test_context, sizeof test_context, "ranks on %s of %s", bound, allowed);
    CPU_XOR(&busy, &busy, &spare);
    arx_assign_processors_to_threads(
        &topology, spare, busy, (cpu_set_t[]){ranks[0].processors, ranks[count - 1].processors}, 2,
        placements);
    EXPECT_EQ(placements[0].processor, first);
    EXPECT_EQ(placements[1].processor, second);
    EXPECT_EQ(placements[0].shares_core + placements[1].shares_core, sharing);
}

static void test_lists(void)
{
    static const char *const wrong[] = {"",   "3-",   "-3",   "5-3", "1,",
                                        ",1", "1,,2", "1024", "1.5", "0x1"};
    cpu_set_t set;
    char text[24];

    expect_list(set_of("127, 63 ,60 - 62 0"), "0,60-63,127");
    for (int i = 0; i < COUNT_OF(wrong); i++)
        EXPECT(!arx_text_parse_processors(wrong[i], &set));
    set = set_of("100,102,104,106,108,110,112,114");
    arx_text_format_processors(&set, text, sizeof text);
    EXPECT(strcmp(text, "100,102,104...") == 0);
}

static void test_binding_survives_a_large_kernel(void)
{
    cpu_set_t one = arx_own_binding().processors;

    for (size_t processor = 0; CPU_COUNT(&one) > 1; processor++)
        CPU_CLR(processor, &one);
    EXPECT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    kernel_mask_bytes = 8192 / 8;
    cpu_set_t seen = arx_processors_allowed();

    CPU_AND(&seen, &seen, &one);
    EXPECT(CPU_EQUAL(&seen, &one));
    kernel_mask_bytes = 0;
    seen = arx_own_binding().processors;
    EXPECT(CPU_EQUAL(&seen, &one));
}

/* A new user namespace grants every capability, none of which lifts ulimit -l. */
static void test_pin_limit_in_a_container(void)
{
    EXPECT_EQ(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){4096, 4096}), 0);
    if (unshare(CLONE_NEWUSER) == 0)
        EXPECT_EQ(arx_pin_limit(), 4096);
    else
        puts("SKIPPED ulimit -l in a container: there are no user namespaces");
}

int main(void)
{
    const cpu_set_t allowed = set_of("8-15");

    test_lists();
    read_made_up_node();
    expect_places("0-255", "0-62,64-126", true, 63, 127, 0);
    expect_places("0-255", "0-127", false, 128, 192, 2);
    expect_places("0-255", "0-127", true, -1, -1, 0);
    /* The one whole core goes to the host that is near it. */
    expect_places("0-255", "0-126", false, 128, 127, 1);
    expect_places("0-255", "0-125", false, 127, 126, 0);
    expect_places("0-255", "0-126", true, 255, 127, 1);
    expect_places("60-67", "60-66", false, -1, 67, 0);

    for (int rank = 0; rank < 9; rank++)
        ranks[rank] = (struct arx_binding){allowed, 1};
    expect_list(arx_processors_spare(&allowed, ranks, 6), "14-15");
    expect_list(arx_processors_spare(&allowed, ranks, 9), "");
    ranks[0].threads = 3;
    expect_list(arx_processors_spare(&allowed, ranks, 4), "14-15");
    expect_list(arx_processors_on_free_cores(&topology, set_of("0-3,128-131"), &(cpu_set_t){{3}}),
                "2-3,130-131");

    test_binding_survives_a_large_kernel();
    test_pin_limit_in_a_container();
    return report_success(expectations_met);
}
