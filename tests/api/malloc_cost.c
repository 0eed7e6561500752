/* What Malloc and Free communicate, and who releases the pages. */
#include "job.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What the caller has contributed to all-gathers. */
static long gathered_bytes;

int MPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    int size;

    MPI_Type_size(recvtype, &size);
    gathered_bytes += (long)size * recvcount;
    return PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

/* Returns the number of collectives that Malloc and Free took together. */
static long long allocate_and_free(long bytes, long most_gathered, ARMCI_Group *group)
{
    const long long collectives = ARMCIX_Counter("collectives");
    void **bases = new_array(nproc, sizeof *bases);

    gathered_bytes = 0;
    EXPECT_EQ(ARMCI_Malloc_group(bases, bytes, group), 0);
    EXPECT_EQ(ARMCI_Free_group(bases[me], group), 0);
    snprintf(test_context, sizeof test_context, "%ld bytes gathered for %ld", gathered_bytes,
             bytes);
    EXPECT(gathered_bytes > 0 && gathered_bytes <= most_gathered);
    free(bases);
    return ARMCIX_Counter("collectives") - collectives;
}

static void test_communication(ARMCI_Group *group, long most_gathered)
{
    allocate_and_free(9 * MIB, most_gathered, group);
    allocate_and_free(me == 0 ? 9 * MIB : me, most_gathered, group);
    /* This makes a pool, unless the group has one. */
    allocate_and_free(100 * KIB, most_gathered, group);
    EXPECT_EQ(allocate_and_free(100 * KIB, 12, group), 2);
    EXPECT_EQ(allocate_and_free(me % 3 * (40 * KIB) + 8, 12, group), 2);
}

static long resident_pages(char *start, long bytes)
{
    const long count = bytes / sysconf(_SC_PAGESIZE);
    unsigned char *states = new_array(count, 1);
    long resident = 0;

    EXPECT_EQ(mincore(start, (size_t)bytes, states), 0);
    for (long page = 0; page < count; page++)
        resident += states[page] & 1;
    free(states);
    return resident;
}

/* A second mapping holds the caller's pages just as a slow neighbour or a forked child would. */
static void test_owner_releases_its_pages(long bytes)
{
    void **bases = shared_new(bytes);
    const long pages = bytes / sysconf(_SC_PAGESIZE);
    char *second = (char *)syscall(SYS_mremap, bases[me], 0L, bytes, (long)MREMAP_MAYMOVE);

    ARMCI_PutValueLong(me + 1, (char *)bases[next] + bytes - 8, next);
    ARMCI_Barrier();
    EXPECT_EQ(*LONGS((char *)bases[me] + bytes - 8), previous + 1);
    /* Private memory cannot be mapped twice. */
    if (second == MAP_FAILED) {
        shared_free(bases);
        EXPECT(!ARMCI_Uses_shm() || job_skips(getenv("TEST_EMULATOR") != NULL, "release of pages",
                                              "the emulator cannot map pages twice"));
        return;
    }
    EXPECT_EQ(resident_pages(second, bytes), pages);
    shared_free(bases);
    if (ARMCI_Uses_shm())
        EXPECT_EQ(resident_pages(second, bytes), 0);
    munmap(second, (size_t)bytes);
}

int main(void)
{
    ARMCI_Group world;
    ARMCI_Group copy;

    job_start();
    ARMCI_Group_get_world(&world);
    ARMCIX_Group_dup(&world, &copy);
    /* A group that is not the whole job, such as a world without its hidden ranks, may have to find
     * its hosts once. That takes 8 bytes more. */
    test_communication(&world, job_has_servers() ? 44 : 36);
    test_communication(&copy, 44);
    ARMCI_Group_free(&copy);
    test_owner_releases_its_pages(10 * MIB);
    return job_finish();
}
