/* Extensions to ARMCI: those of ARMCI-MPI, the stride iterator of legacy ARMCI, and queries. */
#ifndef ARMCI_RMA_ARMCIX_H
#define ARMCI_RMA_ARMCIX_H

#include "armci.h"

#ifdef __cplusplus
extern "C" {
#endif

/* == Extensions == */

/* Make groups as MPI_Comm_split and MPI_Comm_dup make communicators. Collective over `parent`. */
int ARMCIX_Group_split(ARMCI_Group *parent, int color, int key, ARMCI_Group *out);
int ARMCIX_Group_dup(ARMCI_Group *parent, ARMCI_Group *out);

/* Give the world group's communicator. */
void ARMCIX_Get_world_comm(MPI_Comm *out);

/* Let MPI serve the operations that other ranks have aimed at the caller. */
void ARMCIX_Progress(void);

/* Complete all of the caller's operations at their targets, and wait until every member of the
 * group has done the same. This is ARMCI_Barrier for a group. */
void ARMCIX_Group_barrier(ARMCI_Group *group);

/* Compare and swap: store `desired` in the word `*prem` of rank `proc` if that holds `expected`,
 * and return what it held before. This is atomic against other compare-and-swaps of the same type.
 * With servers, and within a group on one node, it is also atomic against ARMCI_Rmw and
 * accumulates. */
int ARMCIX_Compare_swap_int(int *prem, int expected, int desired, int proc);
long ARMCIX_Compare_swap_long(long *prem, long expected, long desired, int proc);

/* Start adding `value` to the word `*prem` of rank `proc`. The word's old value is in `*ploc` once
 * the operation is complete locally. It is as atomic as ARMCI_FETCH_AND_ADD_LONG, and `handle` is
 * as for ARMCI_NbGet. */
int ARMCIX_NbFetch_add_long(long *ploc, long *prem, long value, int proc, armci_hdl_t *handle);

/* A set of mutexes; any number of sets may exist. */
typedef struct armcix_mutex_hdl_s *armcix_mutex_hdl_t;

/* Make a set with `count` mutexes on the caller, or destroy it. Collective over the group. The
 * result is NULL on every member when memory is short. */
armcix_mutex_hdl_t ARMCIX_Create_mutexes_hdl(int count, ARMCI_Group *group);
int ARMCIX_Destroy_mutexes_hdl(armcix_mutex_hdl_t set);

/* As ARMCI_Lock and ARMCI_Unlock. ARMCIX_Trylock_hdl returns 0 if it took the mutex, and 1 without
 * queueing if anybody holds it or is asking for it. */
void ARMCIX_Lock_hdl(armcix_mutex_hdl_t set, int mutex, int proc);
int ARMCIX_Trylock_hdl(armcix_mutex_hdl_t set, int mutex, int proc);
void ARMCIX_Unlock_hdl(armcix_mutex_hdl_t set, int mutex, int proc);

/* == Queries == */

/* Return the ARMCI_RMA_VERSION of the library that is linked. Works before ARMCI_Init. */
const char *ARMCIX_Version(void);

/* Return how the world's memory is exposed: "shared", "allocate+shared", "create+shared",
 * "allocate" or "create"; or, where servers carry everything, "server+shared" or "server". */
const char *ARMCIX_Window_kind(void);

/* Return one line for people: which servers run, if any, and what goes by RMA. */
const char *ARMCIX_Mode(void);

/* Return one of the caller's counts since the process began, or -1 for an unknown name:
 * "rma_operations", "flushes", "local_flushes", "datatype_commits", "datatype_hits",
 * "datatype_misses", "server_requests" and "collectives"; the current number of "arenas",
 * "arena_bytes" (memory that the rank holds), "allocated_bytes" (what it has asked of Malloc and
 * not freed) and "table_bytes" (bookkeeping that grows with ranks or allocations); and the highest
 * values so far, "peak_arena_bytes" and "peak_allocated_bytes". */
long long ARMCIX_Counter(const char *name);

/* == Stride iterator == */

/* A position among the blocks of a local strided array. */
typedef struct {
    char *base_ptr;
    int stride_levels;
    int stride_arr[ARMCI_MAX_STRIDE_LEVEL];
    int seg_count[ARMCI_MAX_STRIDE_LEVEL + 1];
    int size;
    int pos;
    int itr[ARMCI_MAX_STRIDE_LEVEL];
} stride_info_t;

/* Start at the first block, step to the next, and finish. These work before ARMCI_Init. */
void armci_stride_info_init(stride_info_t *it, void *base, int levels, const int *stride,
                            const int *count);
void armci_stride_info_next(stride_info_t *it);
void armci_stride_info_destroy(stride_info_t *it);

/* Return the number of blocks, the index of the current one, and whether there is a current one. */
int armci_stride_info_size(stride_info_t *it);
int armci_stride_info_pos(stride_info_t *it);
int armci_stride_info_has_more(stride_info_t *it);

/* Return the current block's address, length, and distance from `base`. */
void *armci_stride_info_seg_ptr(stride_info_t *it);
int armci_stride_info_seg_size(stride_info_t *it);
int armci_stride_info_seg_off(stride_info_t *it);

/* == Profiling twins == */

/* As in parmci.h. */
int PARMCIX_Group_split(ARMCI_Group *parent, int color, int key, ARMCI_Group *out);
int PARMCIX_Group_dup(ARMCI_Group *parent, ARMCI_Group *out);
void PARMCIX_Get_world_comm(MPI_Comm *out);
void PARMCIX_Progress(void);
void PARMCIX_Group_barrier(ARMCI_Group *group);
int PARMCIX_Compare_swap_int(int *prem, int expected, int desired, int proc);
long PARMCIX_Compare_swap_long(long *prem, long expected, long desired, int proc);
int PARMCIX_NbFetch_add_long(long *ploc, long *prem, long value, int proc, armci_hdl_t *handle);
armcix_mutex_hdl_t PARMCIX_Create_mutexes_hdl(int count, ARMCI_Group *group);
int PARMCIX_Destroy_mutexes_hdl(armcix_mutex_hdl_t set);
void PARMCIX_Lock_hdl(armcix_mutex_hdl_t set, int mutex, int proc);
int PARMCIX_Trylock_hdl(armcix_mutex_hdl_t set, int mutex, int proc);
void PARMCIX_Unlock_hdl(armcix_mutex_hdl_t set, int mutex, int proc);
const char *PARMCIX_Version(void);
const char *PARMCIX_Window_kind(void);
const char *PARMCIX_Mode(void);
long long PARMCIX_Counter(const char *name);
void parmci_stride_info_init(stride_info_t *it, void *base, int levels, const int *stride,
                             const int *count);
void parmci_stride_info_next(stride_info_t *it);
void parmci_stride_info_destroy(stride_info_t *it);
int parmci_stride_info_size(stride_info_t *it);
int parmci_stride_info_pos(stride_info_t *it);
int parmci_stride_info_has_more(stride_info_t *it);
void *parmci_stride_info_seg_ptr(stride_info_t *it);
int parmci_stride_info_seg_size(stride_info_t *it);
int parmci_stride_info_seg_off(stride_info_t *it);

#ifdef __cplusplus
}
#endif

#endif
