/* This header lists the public calls, with one list for each source file that defines some. Each
 * call is defined under its profiling name, such as PARMCI_Put. ARX_DEFINE_PUBLIC_NAMES
 * (api/entry.h) expands a list into the public names, such as ARMCI_Put, as weak aliases.
 *
 * U marks a call whose profiling name starts with an upper-case P, and L marks a call whose
 * profiling name starts with a lower-case p. A new call must also be added to src/libarmci.map. */
#pragma once

/* clang-format off */
#define ARX_COLLECTIVE_CALLS(U, L) \
    L(armci_msg_barrier) L(armci_msg_group_barrier) L(armci_msg_bcast) L(armci_msg_brdcst) \
    L(armci_msg_bcast_scope) L(armci_msg_group_bcast_scope) L(armci_msg_clus_brdcst) \
    L(armci_grp_clus_brdcst) L(armci_msg_gop_scope) L(armci_msg_group_gop_scope) \
    L(armci_msg_reduce) L(armci_msg_reduce_scope) L(armci_msg_sel) L(armci_msg_sel_scope) \
    L(armci_exchange_address) L(armci_exchange_address_grp) L(armci_msg_bintree) \
    L(armci_msg_igop) L(armci_msg_group_igop) L(armci_msg_clus_igop) L(armci_msg_lgop) \
    L(armci_msg_group_lgop) L(armci_msg_clus_lgop) L(armci_msg_llgop) L(armci_msg_group_llgop) \
    L(armci_msg_clus_llgop) L(armci_msg_fgop) L(armci_msg_group_fgop) L(armci_msg_clus_fgop) \
    L(armci_msg_dgop) L(armci_msg_group_dgop) L(armci_msg_clus_dgop) U(ARMCIX_Group_barrier)

#define ARX_COMPLETION_CALLS(U, L) \
    U(ARMCI_INIT_HANDLE) U(ARMCI_SET_AGGREGATE_HANDLE) U(ARMCI_UNSET_AGGREGATE_HANDLE) \
    U(ARMCI_Wait) U(ARMCI_Test) U(ARMCI_WaitProc) U(ARMCI_WaitAll) U(ARMCI_Fence) \
    U(ARMCI_GroupFence) U(ARMCI_AllFence) U(ARMCI_Barrier) U(ARMCIX_Progress)

#define ARX_GROUP_CALLS(U, L) \
    U(ARMCI_Group_create) U(ARMCI_Group_create_child) U(ARMCIX_Group_split) U(ARMCIX_Group_dup) \
    U(ARMCI_Group_free) U(ARMCI_Group_set_default) U(ARMCI_Group_get_default) \
    U(ARMCI_Group_get_world) U(ARMCIX_Get_world_comm) U(ARMCI_Group_rank) U(ARMCI_Group_size) \
    U(ARMCI_Absolute_id) L(armci_group_comm)

#define ARX_LIFECYCLE_CALLS(U, L) \
    U(ARMCI_Init) U(ARMCI_Init_args) U(ARMCI_Init_thread) U(ARMCI_Init_mpi_comm) \
    U(ARMCI_Init_thread_comm) U(ARMCI_Initialized) U(ARMCI_Finalize) U(ARMCI_Cleanup) \
    U(ARMCI_Error) L(armci_msg_init) L(armci_msg_init_comm) L(armci_msg_finalize) \
    L(armci_msg_abort)

#define ARX_LOCAL_CALLS(U, L) \
    U(ARMCI_Copy) L(armci_write_strided) L(armci_read_strided) L(armci_stride_info_init) \
    L(armci_stride_info_next) L(armci_stride_info_destroy) L(armci_stride_info_size) \
    L(armci_stride_info_pos) L(armci_stride_info_has_more) L(armci_stride_info_seg_ptr) \
    L(armci_stride_info_seg_size) L(armci_stride_info_seg_off)

#define ARX_MEMORY_CALLS(U, L) \
    U(ARMCI_Malloc) U(ARMCI_Malloc_group) U(ARMCI_Malloc_memdev) U(ARMCI_Malloc_group_memdev) \
    U(ARMCI_Free) U(ARMCI_Free_group) U(ARMCI_Free_memdev) U(ARMCI_Malloc_local) \
    U(ARMCI_Free_local) U(ARMCI_Set_shm_limit) U(ARMCI_Access_begin) U(ARMCI_Access_end) \
    U(ARMCI_Memget) U(ARMCI_Memat) U(ARMCI_Memdt) U(ARMCI_Memctl)

#define ARX_MESSAGE_CALLS(U, L) \
    L(armci_msg_me) L(armci_msg_nproc) L(armci_msg_snd) L(armci_msg_rcv) L(armci_msg_rcvany)

#define ARX_MUTEX_CALLS(U, L) \
    U(ARMCI_Create_mutexes) U(ARMCI_Destroy_mutexes) U(ARMCI_Lock) U(ARMCI_Unlock) \
    U(ARMCIX_Create_mutexes_hdl) U(ARMCIX_Destroy_mutexes_hdl) U(ARMCIX_Lock_hdl) \
    U(ARMCIX_Trylock_hdl) U(ARMCIX_Unlock_hdl)

#define ARX_QUERY_CALLS(U, L) \
    U(ARMCIX_Version) U(ARMCIX_Window_kind) U(ARMCIX_Mode) U(ARMCIX_Counter) L(armci_timer)

#define ARX_TOPOLOGY_CALLS(U, L) \
    L(armci_domain_count) L(armci_domain_my_id) L(armci_domain_id) L(armci_domain_nprocs) \
    L(armci_domain_glob_proc_id) L(armci_domain_same_id) U(ARMCI_Same_node) L(armci_sameclusnode) \
    U(ARMCI_Uses_shm) U(ARMCI_Uses_shm_grp)

#define ARX_TRANSFER_CALLS(U, L) \
    U(ARMCI_Put) U(ARMCI_Get) U(ARMCI_Acc) U(ARMCI_NbPut) U(ARMCI_NbGet) U(ARMCI_NbAcc) \
    U(ARMCI_PutS) U(ARMCI_GetS) U(ARMCI_AccS) U(ARMCI_NbPutS) U(ARMCI_NbGetS) U(ARMCI_NbAccS) \
    U(ARMCI_PutV) U(ARMCI_GetV) U(ARMCI_AccV) U(ARMCI_NbPutV) U(ARMCI_NbGetV) U(ARMCI_NbAccV)

#define ARX_WORD_CALLS(U, L) \
    U(ARMCI_Put_flag) U(ARMCI_PutS_flag) U(ARMCI_PutS_flag_dir) U(ARMCI_Rmw) L(armci_notify) \
    L(armci_notify_wait) U(ARMCI_PutValueInt) U(ARMCI_NbPutValueInt) U(ARMCI_GetValueInt) \
    U(ARMCI_PutValueLong) U(ARMCI_NbPutValueLong) U(ARMCI_GetValueLong) U(ARMCI_PutValueFloat) \
    U(ARMCI_NbPutValueFloat) U(ARMCI_GetValueFloat) U(ARMCI_PutValueDouble) \
    U(ARMCI_NbPutValueDouble) U(ARMCI_GetValueDouble) \
    U(ARMCIX_Compare_swap_int) U(ARMCIX_Compare_swap_long) U(ARMCIX_NbFetch_add_long)
/* clang-format on */
