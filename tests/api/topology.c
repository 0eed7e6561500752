/* Nodes and domains, against what MPI says of the placement. */
#include "job.h"

/* The largest block size at which no block of consecutive ranks spans two nodes. */
static int largest_even_block(void)
{
    for (int size = nproc;; size--) {
        bool fits = nproc % size == 0;

        for (int rank = 0; rank < nproc; rank++)
            fits &= job_node_of(rank) == job_node_of(rank - rank % size);
        if (fits)
            return size;
    }
}

static void test_domains(int size)
{
    EXPECT_EQ(armci_domain_count(ARMCI_DOMAIN_SMP), nproc / size);
    EXPECT_EQ(armci_domain_my_id(ARMCI_DOMAIN_SMP), me / size);
    EXPECT_EQ(armci_domain_nprocs(ARMCI_DOMAIN_SMP, -1), size);
    EXPECT_EQ(armci_domain_glob_proc_id(ARMCI_DOMAIN_SMP, -1, me % size), me);
    for (int rank = 0; rank < nproc; rank++) {
        EXPECT_EQ(armci_domain_id(ARMCI_DOMAIN_SMP, rank), rank / size);
        EXPECT_EQ(armci_domain_nprocs(ARMCI_DOMAIN_SMP, rank / size), size);
        EXPECT_EQ(armci_domain_glob_proc_id(ARMCI_DOMAIN_SMP, rank / size, rank % size), rank);
        EXPECT_EQ(armci_domain_same_id(ARMCI_DOMAIN_SMP, rank), rank / size == me / size);
    }
}

static long long remote_operations(void)
{
    return ARMCIX_Counter("rma_operations") + ARMCIX_Counter("server_requests");
}

static void test_pointers(bool flat, bool shares)
{
    void **bases = shared_new(sizeof(long));
    void **owners = new_array(nproc, sizeof *owners);

    *LONGS(bases[me]) = me + 100;
    owners[me] = bases[me];
    armci_exchange_address(owners, nproc);
    armci_msg_barrier();
    for (int rank = 0; rank < nproc; rank++) {
        const bool is_neighbour = job_node_of(rank) == job_node_of(me);
        const long long operations = remote_operations();

        EXPECT_EQ(ARMCI_GetValueLong(bases[rank], rank), rank + 100);
        /* Whatever is reported, a neighbour is served by loads. */
        EXPECT_EQ(remote_operations() == operations, rank == me || (is_neighbour && shares));
        if (flat)
            EXPECT(bases[rank] == owners[rank]);
        else if (is_neighbour && shares)
            EXPECT_EQ(*LONGS(bases[rank]), rank + 100);
    }
    free(owners);
    shared_free(bases);
}

int main(void)
{
    const bool flat = job_has_setting("ARMCI_TOPOLOGY", "flat");
    const bool shares = !job_has_setting("ARMCI_SHM", "0");
    int neighbours = 0;
    ARMCI_Group group;

    job_start();
    test_domains(flat || !shares ? 1 : largest_even_block());
    for (int rank = 0; rank < nproc; rank++) {
        const bool is_near = flat ? rank == me : job_node_of(rank) == job_node_of(me);

        EXPECT_EQ(ARMCI_Same_node(rank), is_near);
        EXPECT_EQ(armci_sameclusnode(rank), is_near);
        neighbours += is_near && rank != me;
    }
    ARMCI_Group_get_world(&group);
    EXPECT_EQ(ARMCI_Uses_shm(), shares && neighbours > 0);
    EXPECT_EQ(ARMCI_Uses_shm_grp(&group), shares && neighbours > 0);
    ARMCI_Group_create(1, &me, &group);
    EXPECT_EQ(ARMCI_Uses_shm_grp(&group), 0);
    test_pointers(flat, shares);
    return job_finish();
}
