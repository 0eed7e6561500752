/* The profiling interface. Every call of armci.h and message.h is a weak name for its twin here,
 * so a tool can define ARMCI_Put itself and call PARMCI_Put to do the work. The library calls none
 * of the weak names. The twins of the extensions are in armcix.h.
 */
#include "armci.h"

#ifndef ARMCI_RMA_PARMCI_H
#define ARMCI_RMA_PARMCI_H

#ifdef __cplusplus
extern "C" {
#endif

int PARMCI_Init(void);
int PARMCI_Init_args(int *argc, char ***argv);
int PARMCI_Init_thread(int mpi_level);
int PARMCI_Init_mpi_comm(MPI_Comm comm);
int PARMCI_Init_thread_comm(int mpi_level, MPI_Comm comm);
int PARMCI_Initialized(void);
int PARMCI_Finalize(void);
void PARMCI_Cleanup(void);
void PARMCI_Error(const char *msg, int code);
int PARMCI_Malloc(void **ptrs, armci_size_t bytes);
int PARMCI_Malloc_group(void **ptrs, armci_size_t bytes, ARMCI_Group *group);
int PARMCI_Malloc_memdev(void **ptrs, armci_size_t bytes, const char *device);
int PARMCI_Malloc_group_memdev(void **ptrs, armci_size_t bytes, ARMCI_Group *group,
                               const char *device);
int PARMCI_Free(void *ptr);
int PARMCI_Free_group(void *ptr, ARMCI_Group *group);
int PARMCI_Free_memdev(void *ptr);
void *PARMCI_Malloc_local(armci_size_t bytes);
int PARMCI_Free_local(void *ptr);
void PARMCI_Set_shm_limit(unsigned long bytes);
int PARMCI_Uses_shm(void);
int PARMCI_Uses_shm_grp(ARMCI_Group *group);
void PARMCI_Access_begin(void *ptr);
void PARMCI_Access_end(void *ptr);
void PARMCI_Copy(void *src, void *dst, int bytes);
void PARMCI_Memget(size_t bytes, armci_meminfo_t *info, int flags);
void *PARMCI_Memat(armci_meminfo_t *info, long offset);
void PARMCI_Memdt(armci_meminfo_t *info, long offset);
void PARMCI_Memctl(armci_meminfo_t *info);
int PARMCI_Put(void *src, void *dst, int bytes, int proc);
int PARMCI_Get(void *src, void *dst, int bytes, int proc);
int PARMCI_Acc(int type, void *scale, void *src, void *dst, int bytes, int proc);
int PARMCI_PutS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                int proc);
int PARMCI_GetS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                int proc);
int PARMCI_AccS(int type, void *scale, void *src, int src_stride[], void *dst, int dst_stride[],
                int count[], int levels, int proc);
int PARMCI_PutV(armci_giov_t *v, int nv, int proc);
int PARMCI_GetV(armci_giov_t *v, int nv, int proc);
int PARMCI_AccV(int type, void *scale, armci_giov_t *v, int nv, int proc);
int PARMCI_NbPut(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle);
int PARMCI_NbGet(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle);
int PARMCI_NbAcc(int type, void *scale, void *src, void *dst, int bytes, int proc,
                 armci_hdl_t *handle);
int PARMCI_NbPutS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                  int proc, armci_hdl_t *handle);
int PARMCI_NbGetS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                  int proc, armci_hdl_t *handle);
int PARMCI_NbAccS(int type, void *scale, void *src, int src_stride[], void *dst, int dst_stride[],
                  int count[], int levels, int proc, armci_hdl_t *handle);
int PARMCI_NbPutV(armci_giov_t *v, int nv, int proc, armci_hdl_t *handle);
int PARMCI_NbGetV(armci_giov_t *v, int nv, int proc, armci_hdl_t *handle);
int PARMCI_NbAccV(int type, void *scale, armci_giov_t *v, int nv, int proc, armci_hdl_t *handle);
int PARMCI_PutValueInt(int value, void *dst, int proc);
int PARMCI_PutValueLong(long value, void *dst, int proc);
int PARMCI_PutValueFloat(float value, void *dst, int proc);
int PARMCI_PutValueDouble(double value, void *dst, int proc);
int PARMCI_NbPutValueInt(int value, void *dst, int proc, armci_hdl_t *handle);
int PARMCI_NbPutValueLong(long value, void *dst, int proc, armci_hdl_t *handle);
int PARMCI_NbPutValueFloat(float value, void *dst, int proc, armci_hdl_t *handle);
int PARMCI_NbPutValueDouble(double value, void *dst, int proc, armci_hdl_t *handle);
int PARMCI_GetValueInt(void *src, int proc);
long PARMCI_GetValueLong(void *src, int proc);
float PARMCI_GetValueFloat(void *src, int proc);
double PARMCI_GetValueDouble(void *src, int proc);
int PARMCI_Put_flag(void *src, void *dst, int bytes, int *flag, int value, int proc);
int PARMCI_PutS_flag(void *src, int src_stride[], void *dst, int dst_stride[], int count[],
                     int levels, int *flag, int value, int proc);
int PARMCI_PutS_flag_dir(void *src, int src_stride[], void *dst, int dst_stride[], int count[],
                         int levels, int *flag, int value, int proc);
int PARMCI_Rmw(int op, void *ploc, void *prem, int value, int proc);
void parmci_write_strided(void *ptr, int levels, int stride[], int count[], char *buf);
void parmci_read_strided(void *ptr, int levels, int stride[], int count[], char *buf);
void PARMCI_INIT_HANDLE(armci_hdl_t *handle);
void PARMCI_SET_AGGREGATE_HANDLE(armci_hdl_t *handle);
void PARMCI_UNSET_AGGREGATE_HANDLE(armci_hdl_t *handle);
int PARMCI_Wait(armci_hdl_t *handle);
int PARMCI_WaitProc(int proc);
int PARMCI_WaitAll(void);
int PARMCI_Test(armci_hdl_t *handle);
void PARMCI_Fence(int proc);
void PARMCI_GroupFence(ARMCI_Group *group);
void PARMCI_AllFence(void);
void PARMCI_Barrier(void);
int parmci_notify(int proc);
int parmci_notify_wait(int proc, int *count);
int PARMCI_Create_mutexes(int count);
int PARMCI_Destroy_mutexes(void);
void PARMCI_Lock(int mutex, int proc);
void PARMCI_Unlock(int mutex, int proc);
void PARMCI_Group_create(int n, int *ranks, ARMCI_Group *out);
void PARMCI_Group_create_child(int n, int *ranks, ARMCI_Group *out, ARMCI_Group *parent);
void PARMCI_Group_free(ARMCI_Group *group);
void PARMCI_Group_set_default(ARMCI_Group *group);
void PARMCI_Group_get_default(ARMCI_Group *out);
void PARMCI_Group_get_world(ARMCI_Group *out);
int PARMCI_Group_rank(ARMCI_Group *group, int *rank);
void PARMCI_Group_size(ARMCI_Group *group, int *size);
int PARMCI_Absolute_id(ARMCI_Group *group, int group_rank);
MPI_Comm parmci_group_comm(ARMCI_Group *group);
int parmci_domain_count(armci_domain_t domain);
int parmci_domain_my_id(armci_domain_t domain);
int parmci_domain_id(armci_domain_t domain, int proc);
int parmci_domain_nprocs(armci_domain_t domain, int id);
int parmci_domain_glob_proc_id(armci_domain_t domain, int id, int local_rank);
int parmci_domain_same_id(armci_domain_t domain, int proc);
int PARMCI_Same_node(int proc);
int parmci_sameclusnode(int proc);
void parmci_msg_init(int *argc, char ***argv);
void parmci_msg_init_comm(MPI_Comm comm);
void parmci_msg_finalize(void);
void parmci_msg_abort(int code);
int parmci_msg_me(void);
int parmci_msg_nproc(void);
double parmci_timer(void);
void parmci_msg_snd(int tag, void *buf, int len, int to);
void parmci_msg_rcv(int tag, void *buf, int capacity, int *len, int from);
int parmci_msg_rcvany(int tag, void *buf, int capacity, int *len);
void parmci_msg_barrier(void);
void parmci_msg_group_barrier(ARMCI_Group *group);
void parmci_msg_bcast(void *buf, int len, int root);
void parmci_msg_brdcst(void *buf, int len, int root);
void parmci_msg_bcast_scope(int scope, void *buf, int len, int root);
void parmci_msg_group_bcast_scope(int scope, void *buf, int len, int root, ARMCI_Group *group);
void parmci_msg_clus_brdcst(void *buf, int len);
void parmci_grp_clus_brdcst(void *buf, int len, int first, int nranks, ARMCI_Group *group);
void parmci_msg_gop_scope(int scope, void *x, int n, char *op, int type);
void parmci_msg_group_gop_scope(int scope, void *x, int n, char *op, int type, ARMCI_Group *group);
void parmci_msg_reduce(void *x, int n, char *op, int type);
void parmci_msg_reduce_scope(int scope, void *x, int n, char *op, int type);
void parmci_msg_igop(int *x, int n, char *op);
void parmci_msg_lgop(long *x, int n, char *op);
void parmci_msg_llgop(long long *x, int n, char *op);
void parmci_msg_fgop(float *x, int n, char *op);
void parmci_msg_dgop(double *x, int n, char *op);
void parmci_msg_group_igop(int *x, int n, char *op, ARMCI_Group *group);
void parmci_msg_group_lgop(long *x, int n, char *op, ARMCI_Group *group);
void parmci_msg_group_llgop(long long *x, int n, char *op, ARMCI_Group *group);
void parmci_msg_group_fgop(float *x, int n, char *op, ARMCI_Group *group);
void parmci_msg_group_dgop(double *x, int n, char *op, ARMCI_Group *group);
void parmci_msg_clus_igop(int *x, int n, char *op);
void parmci_msg_clus_lgop(long *x, int n, char *op);
void parmci_msg_clus_llgop(long long *x, int n, char *op);
void parmci_msg_clus_fgop(float *x, int n, char *op);
void parmci_msg_clus_dgop(double *x, int n, char *op);
void parmci_msg_sel(void *x, int nbytes, char *op, int type, int contribute);
void parmci_msg_sel_scope(int scope, void *x, int nbytes, char *op, int type, int contribute);
void parmci_exchange_address(void *ptrs[], int n);
void parmci_exchange_address_grp(void *ptrs[], int n, ARMCI_Group *group);
void parmci_msg_bintree(int scope, int *root, int *up, int *left, int *right);

#ifdef __cplusplus
}
#endif

#endif
