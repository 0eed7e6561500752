/* Makes the mistake named by its argument on rank 0, and reports success if it gets away with it.
 */
#include "job.h"

#include <limits.h>
#include <signal.h>
#include <unistd.h>

static const char *chosen;
static void **bases;
static const long *target_in_view;
static long local[64] = {1};
static int stride[] = {16, INT_MAX, INT_MAX, INT_MAX, INT_MAX, INT_MAX, INT_MAX, INT_MAX};

#define MISTAKE(name, ...)         \
    if (strcmp(chosen, name) == 0) \
    (__VA_ARGS__)

static void in_transfers(char *remote)
{
    static int tiny[] = {8, 8, 8};
    armci_giov_t two = {.src_ptr_array = (void *[]){local, local},
                        .dst_ptr_array = (void *[]){remote, remote + 60},
                        .bytes = 8,
                        .ptr_array_len = 2};

    MISTAKE("rank", ARMCI_Put(local, remote, 8, nproc));
    MISTAKE("negative-rank", ARMCI_Get(remote, local, 0, -1));
    MISTAKE("fence-rank", ARMCI_Fence(99));
    MISTAKE("type", ARMCI_Acc(17, local, local, remote, 8, 1));
    MISTAKE("rmw-op", ARMCI_Rmw(7, local, remote, 1, 1));
    MISTAKE("levels", ARMCI_PutS(local, stride, remote, stride, stride, 9, 1));
    MISTAKE("size", ARMCI_Get(remote, local, -8, 1));
    MISTAKE("count", ARMCI_GetS(remote, stride, local, stride, (int[]){8, -2}, 1, 1));
    MISTAKE("null-source", ARMCI_Put(NULL, remote, 8, 1));
    MISTAKE("null-target", ARMCI_Put(local, NULL, 8, 0));
    MISTAKE("null-scale", ARMCI_Acc(ARMCI_ACC_DBL, NULL, local, remote, 8, 1));
    MISTAKE("null-stride", ARMCI_PutS(local, NULL, remote, stride, (int[]){8, 2}, 1, 1));
    MISTAKE("null-segment", two.src_ptr_array[0] = NULL, ARMCI_PutV(&two, 1, 1));
    MISTAKE("outside", ARMCI_Put(local, local, 8, 1));
    MISTAKE("just-behind", ARMCI_GetValueInt(remote + 64, 1));
    MISTAKE("past-end", ARMCI_Put(local, remote, 72, 1));
    MISTAKE("past-own-end", ARMCI_Put(local, bases[0], 72, 0));
    MISTAKE("strided-past-end", ARMCI_PutS(local, stride, remote, stride, (int[]){8, 5}, 1, 1));
    MISTAKE("before-start", ARMCI_GetS(remote, (int[]){-8}, local, stride, (int[]){8, 2}, 1, 1));
    MISTAKE("vector-past-end", ARMCI_PutV(&two, 1, 1));
    MISTAKE("rmw-past-end", ARMCI_Rmw(ARMCI_SWAP_LONG, local, remote + 60, 0, 1));
    MISTAKE("flag", ARMCI_Put_flag(local, remote, 8, (int *)local, 1, 1));
    MISTAKE("overflow", ARMCI_PutS(local, tiny, remote, stride + 1, stride + 1, 3, 1));
    MISTAKE("length", ARMCI_Acc(ARMCI_ACC_DCP, local, local, remote, 24, 1));
}

static void elsewhere(void)
{
    ARMCI_Group group;
    ARMCI_Group copy;
    armci_meminfo_t info;

    MISTAKE("mutex", ARMCI_Lock(2, 1));
    MISTAKE("not-held", ARMCI_Unlock(0, 1));
    MISTAKE("held", ARMCI_Lock(0, 1), ARMCI_Lock(0, 1));
    MISTAKE("second-set", ARMCI_Create_mutexes(1));
    MISTAKE("operator", armci_msg_lgop(local, 1, "xor"));
    MISTAKE("real-operator", armci_msg_dgop((double *)local, 1, "&&"));
    MISTAKE("scope", armci_msg_gop_scope(9, local, 1, "+", ARMCI_LONG));
    MISTAKE("root", armci_msg_bcast(local, 8, 5000));
    MISTAKE("short-buffer", armci_msg_snd(1, local, 16, 0), armci_msg_rcv(1, local, 8, NULL, 0));
    MISTAKE("malloc-size", ARMCI_Malloc(bases, -1));
    MISTAKE("interior-free", ARMCI_Free((char *)bases[0] + 8));
    MISTAKE("null-free", ARMCI_Free(NULL));
    MISTAKE("member", ARMCI_Group_create(2, (int[]){0, 0}, &group));
    MISTAKE("freed-group", ARMCI_Group_create(1, &me, &group), copy = group,
            ARMCI_Group_free(&group), armci_msg_group_barrier(&copy));
    MISTAKE("heap", ARMCI_Memget(2 * MIB, &info, 0));
    MISTAKE("past-heap", (ARMCI_Memget(8, &info, 0), info.addr += MIB, ARMCI_Memat(&info, 0)));
    MISTAKE("other-world", ARMCI_Init_mpi_comm(MPI_COMM_SELF));
    MISTAKE("error", ARMCI_Error("100% %s broken", 0));
    MISTAKE("abort", armci_msg_abort(256));
}

/* For the watchdog: rank 1 never comes. */
static void hangs(void)
{
    MISTAKE("stuck-in-barrier", ARMCI_Barrier());
    /* The library leaves only long reductions to MPI. */
    MISTAKE("stuck-in-mpi", armci_msg_lgop((long[1024]){0}, 1024, "+"));
    MISTAKE("stuck-on-mutex", ARMCI_Lock(1, 1));
}

/* On one node, rank 0 can look at the target itself, on its way out. */
int MPI_Abort(MPI_Comm comm, int code)
{
    if (ARMCI_Initialized() && target_in_view != NULL && *target_in_view != 0)
        puts("FAILED: data moved before the error");
    fflush(stdout);
    return PMPI_Abort(comm, code);
}

int main(int argc, char **argv)
{
    chosen = argc > 1 ? argv[1] : "";
    MISTAKE("before-mpi", ARMCI_Barrier());
    job_start_mpi(MPI_THREAD_SINGLE);
    MISTAKE("before-init", ARMCI_Put(local, local, 8, 0));
    ARMCI_Init();
    bases = shared_new(64);
    void **other = shared_new(64);
    if (armci_domain_same_id(ARMCI_DOMAIN_SMP, 1))
        target_in_view = bases[1];
    ARMCI_Create_mutexes(2);
    if (me == 1)
        ARMCI_Lock(1, 1);
    ARMCI_Barrier();

    MISTAKE("killed", raise(SIGKILL));
    MISTAKE("different", ARMCI_Free(me == 0 ? bases[me] : other[me]));
    MISTAKE("double-free", ARMCI_Free(other[me]), ARMCI_Free(other[me]));
    MISTAKE("freed", ARMCI_Put(local, other[next], 8, next), ARMCI_Free(other[me]),
            ARMCI_Put(local, other[next], 8, next));
    MISTAKE("after-finalize", ARMCI_Get(other[next], local, 8, next), ARMCI_Finalize(),
            ARMCI_Get(other[next], local, 8, next));
    if (me == 0) {
        in_transfers(bases[1]);
        elsewhere();
        hangs();
    } else if (strncmp(chosen, "stuck", 5) == 0) {
        sleep(1000);
    }
    EXPECT_EQ(ARMCI_Free(bases[me]), 0);
    free(other);
    free(bases);
    return job_finish();
}
