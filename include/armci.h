/* ARMCI: one-sided communication on MPI-3.
 *
 * Throughout, `proc` is a rank of the communicator given at start-up (the "world"), lengths are in
 * bytes, and a call that returns int returns 0 unless its comment says otherwise. A caller's
 * mistake ends the job with one line on standard error.
 */
#ifndef ARMCI_RMA_ARMCI_H
#define ARMCI_RMA_ARMCI_H

#include <mpi.h>
#include <stddef.h>
#include <stdlib.h>

#if defined(__has_attribute) && !defined(__cplusplus)
#if __has_attribute(designated_init)
#define ARMCI_RMA_NAMED_MEMBERS __attribute__((designated_init))
#endif
#endif
#ifndef ARMCI_RMA_NAMED_MEMBERS
#define ARMCI_RMA_NAMED_MEMBERS
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* == Constants and types == */

/* The release of armci-rma that this header belongs to. */
#define ARMCI_RMA_VERSION "2.0.0"
#define ARMCI_RMA_VERSION_MAJOR 2
#define ARMCI_RMA_VERSION_MINOR 0
#define ARMCI_RMA_VERSION_PATCH 0

/* Element types of an accumulate. CPL is two floats and DCP two doubles. Wherever a call takes one
 * of this header's constants, it also takes the number that legacy ARMCI gives that name. */
#define ARMCI_ACC_INT 0
#define ARMCI_ACC_LNG 1
#define ARMCI_ACC_FLT 2
#define ARMCI_ACC_DBL 3
#define ARMCI_ACC_CPL 4
#define ARMCI_ACC_DCP 5

/* What legacy ARMCI counts its accumulate types from. */
#define ARMCI_ACC_OFF 36

/* Operations of ARMCI_Rmw. */
#define ARMCI_FETCH_AND_ADD 0
#define ARMCI_FETCH_AND_ADD_LONG 1
#define ARMCI_SWAP 2
#define ARMCI_SWAP_LONG 3

/* The only kind of domain. */
#define ARMCI_DOMAIN_SMP 0

/* The most levels that a strided transfer may have. */
#define ARMCI_MAX_STRIDE_LEVEL 8

/* A size in bytes, and a kind of domain. */
typedef long armci_size_t;
typedef int armci_domain_t;

/* `ptr_array_len` segments of `bytes` each. Set the members by name: legacy ARMCI and ComEx have
 * the last two the other way round. GCC warns of an initialiser in C that does not name them. */
typedef struct ARMCI_RMA_NAMED_MEMBERS {
    void **src_ptr_array;
    void **dst_ptr_array;
    int bytes;
    int ptr_array_len;
} armci_giov_t;

/* Names unfinished non-blocking operations. It owns nothing, so it may be dropped at any time. */
typedef struct {
    int opaque[2];
} armci_hdl_t;
typedef armci_hdl_t armci_req_t;

/* A set of ranks; it may be copied by value. `comm` is the application's to use, and is
 * MPI_COMM_NULL on a rank outside the group. The other members are the library's. */
typedef struct {
    MPI_Comm comm;
    MPI_Comm noncoll_pgroup_comm;
    int *grp_to_abs;
    int *abs_to_grp;
    int rank;
    int size;
} ARMCI_Group;

/* Describes a segment made by ARMCI_Memget; it may be sent to other ranks. */
typedef struct {
    char *armci_addr;
    char *addr;
    size_t size;
    int cpid;
    long idlist[128];
} armci_meminfo_t;

/* A duplicate of the world while the library runs, and MPI_COMM_NULL otherwise. */
extern MPI_Comm ARMCI_COMM_WORLD;

/* == Start and end == */

/* Start the library on MPI_COMM_WORLD, and MPI too if it is not running. Collective. Starts are
 * counted: the library runs until as many calls of ARMCI_Finalize, or until MPI_Finalize.
 * `mpi_level` is the thread level to ask for if MPI has to be started. */
int ARMCI_Init(void);
int ARMCI_Init_args(int *argc, char ***argv);
int ARMCI_Init_thread(int mpi_level);

/* Start with `comm` as the world. ARMCI_Init_mpi_comm returns 1, as Global Arrays requires, or 0
 * without starting if `comm` is MPI_COMM_NULL. While the library runs its world cannot change.
 * Ranks that ARMCI_PROGRESS_RANKS hides are left out of the world. They return 0 from
 * ARMCI_Init_mpi_comm once the others have finalized, and the first ARMCI_Init that follows it is
 * not counted. From the other starts they never return, and end with the ranks that they serve.
 * The second start that GA_Initialize_comm makes is not counted either. */
int ARMCI_Init_mpi_comm(MPI_Comm comm);
int ARMCI_Init_thread_comm(int mpi_level, MPI_Comm comm);

/* Return 1 while the library runs, and 0 otherwise. */
int ARMCI_Initialized(void);

/* Undo one start; a surplus call is ignored. The last one is collective, and releases whatever
 * allocations, groups and mutexes are left. MPI keeps running. */
int ARMCI_Finalize(void);

/* Do nothing: the library holds nothing that outlives the process. */
void ARMCI_Cleanup(void);

/* Print `msg` and `code`, and end the whole job with a non-zero status. */
void ARMCI_Error(const char *msg, int code);

/* == Memory == */

/* Allocate remotely accessible memory, 64-byte aligned and with undefined contents. Collective over
 * the world or the group; sizes may differ. ptrs[i] names the memory of member i, or is NULL if it
 * asked for none. It is the address that the owner uses, so addresses may be sent between ranks.
 * For a member of the caller's domain it can also be dereferenced. When memory is short, every
 * member gets a non-zero result and a NULL-filled `ptrs`. `device` is ignored. */
int ARMCI_Malloc(void **ptrs, armci_size_t bytes);
int ARMCI_Malloc_group(void **ptrs, armci_size_t bytes, ARMCI_Group *group);
int ARMCI_Malloc_memdev(void **ptrs, armci_size_t bytes, const char *device);
int ARMCI_Malloc_group_memdev(void **ptrs, armci_size_t bytes, ARMCI_Group *group,
                              const char *device);

/* Free an allocation. Collective; each member passes its own entry of `ptrs`, even if NULL. */
int ARMCI_Free(void *ptr);
int ARMCI_Free_group(void *ptr, ARMCI_Group *group);
int ARMCI_Free_memdev(void *ptr);

/* Allocate and free a 64-byte aligned local buffer. The result is NULL for 0 bytes or when memory
 * is short. Both work before ARMCI_Init and after ARMCI_Finalize. */
void *ARMCI_Malloc_local(armci_size_t bytes);
int ARMCI_Free_local(void *ptr);

/* Take a hint about how much will be allocated; no limit is enforced. */
void ARMCI_Set_shm_limit(unsigned long bytes);

/* Return 1 if the caller shares memory with another member of the world or group. */
int ARMCI_Uses_shm(void);
int ARMCI_Uses_shm_grp(ARMCI_Group *group);

/* Bracket plain loads and stores on allocated memory. Each is a memory barrier. */
void ARMCI_Access_begin(void *ptr);
void ARMCI_Access_end(void *ptr);

/* Copy within the caller's memory. The source comes first. */
void ARMCI_Copy(void *src, void *dst, int bytes);

/* Make a remotely accessible segment without involving other ranks, out of a heap whose size is
 * ARMCI_MEMGET_HEAP. `flags` is ignored. Any rank can address the segment on rank `cpid` as
 * `addr`, as `armci_addr` or by the result of ARMCI_Memat, which are all equal. */
void ARMCI_Memget(size_t bytes, armci_meminfo_t *info, int flags);

/* Return the caller's name for the byte that `info->addr` names. `offset` is not added to it. */
void *ARMCI_Memat(armci_meminfo_t *info, long offset);

/* Do nothing: the heap stays mapped. */
void ARMCI_Memdt(armci_meminfo_t *info, long offset);

/* Free the segment if the caller made it; do nothing on other ranks. */
void ARMCI_Memctl(armci_meminfo_t *info);

/* == Transfers == */

/* Copy to or from `proc`, or add `*scale` times `src` to `dst` there, atomically per element. The
 * remote side must lie within one allocation, unless `proc` is the caller. On return the local
 * buffer is free for reuse or holds the result. A later operation on the same rank sees this one,
 * and a later write there becomes visible after it; only two accumulates may change places. An
 * accumulate's source and destination must be the same or disjoint. */
int ARMCI_Put(void *src, void *dst, int bytes, int proc);
int ARMCI_Get(void *src, void *dst, int bytes, int proc);
int ARMCI_Acc(int type, void *scale, void *src, void *dst, int bytes, int proc);

/* The same for blocks of count[0] bytes. For i from 1 to `levels`, count[i] copies of the level
 * below lie stride[i - 1] bytes apart. Blocks that overlap are moved in order. */
int ARMCI_PutS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
               int proc);
int ARMCI_GetS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
               int proc);
int ARMCI_AccS(int type, void *scale, void *src, int src_stride[], void *dst, int dst_stride[],
               int count[], int levels, int proc);

/* The same for `nv` lists of segments, which may lie in different allocations and may overlap:
 * every accumulate counts, and the last put wins. */
int ARMCI_PutV(armci_giov_t *v, int nv, int proc);
int ARMCI_GetV(armci_giov_t *v, int nv, int proc);
int ARMCI_AccV(int type, void *scale, armci_giov_t *v, int nv, int proc);

/* Start a transfer and add it to `handle`, which may be NULL or hold others already. Until it is
 * waited for, it is unordered and its local buffer is in use. Descriptors and `scale` are free for
 * reuse at once. The call may wait when about a thousand operations are pending. */
int ARMCI_NbPut(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle);
int ARMCI_NbGet(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle);
int ARMCI_NbAcc(int type, void *scale, void *src, void *dst, int bytes, int proc,
                armci_hdl_t *handle);
int ARMCI_NbPutS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                 int proc, armci_hdl_t *handle);
int ARMCI_NbGetS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                 int proc, armci_hdl_t *handle);
int ARMCI_NbAccS(int type, void *scale, void *src, int src_stride[], void *dst, int dst_stride[],
                 int count[], int levels, int proc, armci_hdl_t *handle);
int ARMCI_NbPutV(armci_giov_t *v, int nv, int proc, armci_hdl_t *handle);
int ARMCI_NbGetV(armci_giov_t *v, int nv, int proc, armci_hdl_t *handle);
int ARMCI_NbAccV(int type, void *scale, armci_giov_t *v, int nv, int proc, armci_hdl_t *handle);

/* Put or get one value. A non-blocking put takes a copy, and is otherwise like ARMCI_NbPut. */
int ARMCI_PutValueInt(int value, void *dst, int proc);
int ARMCI_PutValueLong(long value, void *dst, int proc);
int ARMCI_PutValueFloat(float value, void *dst, int proc);
int ARMCI_PutValueDouble(double value, void *dst, int proc);
int ARMCI_NbPutValueInt(int value, void *dst, int proc, armci_hdl_t *handle);
int ARMCI_NbPutValueLong(long value, void *dst, int proc, armci_hdl_t *handle);
int ARMCI_NbPutValueFloat(float value, void *dst, int proc, armci_hdl_t *handle);
int ARMCI_NbPutValueDouble(double value, void *dst, int proc, armci_hdl_t *handle);
int ARMCI_GetValueInt(void *src, int proc);
long ARMCI_GetValueLong(void *src, int proc);
float ARMCI_GetValueFloat(void *src, int proc);
double ARMCI_GetValueDouble(void *src, int proc);

/* Put the data, and once it is visible on `proc` store `value` at `flag` there. Both are complete
 * on `proc` on return. */
int ARMCI_Put_flag(void *src, void *dst, int bytes, int *flag, int value, int proc);
int ARMCI_PutS_flag(void *src, int src_stride[], void *dst, int dst_stride[], int count[],
                    int levels, int *flag, int value, int proc);
int ARMCI_PutS_flag_dir(void *src, int src_stride[], void *dst, int dst_stride[], int count[],
                        int levels, int *flag, int value, int proc);

/* Add `value` to the int or long at `prem`, or swap it with `*ploc`; `*ploc` receives the old
 * content. Atomic against the same operation, and fetch-and-add also against accumulates. */
int ARMCI_Rmw(int op, void *ploc, void *prem, int value, int proc);

/* Pack the local strided array at `ptr` into `buf` (write), or unpack `buf` into it (read). */
void armci_write_strided(void *ptr, int levels, int stride[], int count[], char *buf);
void armci_read_strided(void *ptr, int levels, int stride[], int count[], char *buf);

/* == Completion == */

/* Empty a handle. A zeroed or finished handle needs no such call. */
void ARMCI_INIT_HANDLE(armci_hdl_t *handle);

/* Every handle collects any mix of operations and targets. On an aggregate one, contiguous
 * transfers of up to 2 KiB are also held back, and leave together when they are waited for or
 * fenced, or the library polls. A handle stays aggregate until it is unset or initialised. */
void ARMCI_SET_AGGREGATE_HANDLE(armci_hdl_t *handle);
void ARMCI_UNSET_AGGREGATE_HANDLE(armci_hdl_t *handle);

/* Complete locally the operations of one handle, those aimed at one rank, or all. */
int ARMCI_Wait(armci_hdl_t *handle);
int ARMCI_WaitProc(int proc);
int ARMCI_WaitAll(void);

/* Return 1 while the handle's operations are pending, and otherwise 0, having waited for them. */
int ARMCI_Test(armci_hdl_t *handle);

/* Complete the caller's operations, blocking or not, on one rank, a group's members, or all. */
void ARMCI_Fence(int proc);
void ARMCI_GroupFence(ARMCI_Group *group);
void ARMCI_AllFence(void);

/* ARMCI_AllFence, then a barrier of the world. */
void ARMCI_Barrier(void);

/* Signal `proc` behind the caller's earlier writes to it; return the signals sent to it so far. */
int armci_notify(int proc);

/* On the k-th call for `proc`, wait for its k-th signal, store k in `*count` unless that is NULL,
 * and return the number of signals received from it. */
int armci_notify_wait(int proc, int *count);

/* == Mutexes == */

/* Make the one set of mutexes, `count` of them on the caller, or destroy it. Collective. */
int ARMCI_Create_mutexes(int count);
int ARMCI_Destroy_mutexes(void);

/* Take mutex number `mutex` of rank `proc`, first come first served, or release it. Releasing
 * first completes all of the caller's writes. */
void ARMCI_Lock(int mutex, int proc);
void ARMCI_Unlock(int mutex, int proc);

/* == Groups == */

/* Make a group of `n` ranks of the default group or of `parent`, in the order given. Only the
 * members take part; any other caller returns at once with a group that it is no member of. */
void ARMCI_Group_create(int n, int *ranks, ARMCI_Group *out);
void ARMCI_Group_create_child(int n, int *ranks, ARMCI_Group *out, ARMCI_Group *parent);

/* Free a group, without waiting. One that still owns allocations stays usable until they have been
 * freed, and for a few calls after that. */
void ARMCI_Group_free(ARMCI_Group *group);

/* The default group is the parent for ARMCI_Group_create. Under Global Arrays some collectives
 * follow it too; see message.h. */
void ARMCI_Group_set_default(ARMCI_Group *group);
void ARMCI_Group_get_default(ARMCI_Group *out);
void ARMCI_Group_get_world(ARMCI_Group *out);

/* Store the caller's rank in the group; outside it, store -1 and return 1. */
int ARMCI_Group_rank(ARMCI_Group *group, int *rank);

/* Give the number of members, a member's world rank, and the application's communicator. */
void ARMCI_Group_size(ARMCI_Group *group, int *size);
int ARMCI_Absolute_id(ARMCI_Group *group, int group_rank);
MPI_Comm armci_group_comm(ARMCI_Group *group);

/* == Topology == */

/* Domains are equal runs of consecutive ranks that share memory: whole nodes under even block
 * placement, single ranks under round-robin. A negative `id` means the caller's domain. */
int armci_domain_count(armci_domain_t domain);
int armci_domain_my_id(armci_domain_t domain);
int armci_domain_id(armci_domain_t domain, int proc);
int armci_domain_nprocs(armci_domain_t domain, int id);
int armci_domain_glob_proc_id(armci_domain_t domain, int id, int local_rank);
int armci_domain_same_id(armci_domain_t domain, int proc);

/* Return 1 if `proc` runs on the caller's node, whatever the domains are. */
int ARMCI_Same_node(int proc);
int armci_sameclusnode(int proc);

#ifdef __cplusplus
}
#endif

/* Tells the library which mpi.h this object saw, so that it can refuse the wrong one by name. */
#if defined(__GNUC__) && defined(__ELF__) && !defined(__CUDA_ARCH__)
#if defined(OPEN_MPI)
extern char arx_compiled_for_open_mpi __attribute__((weak, visibility("default")));
char arx_compiled_for_open_mpi = 1;
#elif defined(MPICH)
extern char arx_compiled_for_mpich __attribute__((weak, visibility("default")));
char arx_compiled_for_mpich = 1;
#endif
#endif

#include "message.h"
#include "parmci.h"

#endif
