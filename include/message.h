/* ARMCI's messages and collectives. Peers and roots are world ranks, and a collective without a
 * group spans the world. While Global Arrays is running, armci_msg_dgop, its kin for other types
 * and the selections span the default group instead, as they do in ComEx. After armci_msg_init the
 * calls also work while ARMCI itself is not running. */
#include "armci.h"

#ifndef ARMCI_RMA_MESSAGE_H
#define ARMCI_RMA_MESSAGE_H

#ifdef __cplusplus
extern "C" {
#endif

/* == Constants of the collectives == */

/* Who takes part: everybody, the caller's domain, or the first rank of each domain. With
 * SCOPE_MASTERS the other ranks may call too, and return with their data untouched. */
#define SCOPE_ALL 0
#define SCOPE_NODE 1
#define SCOPE_MASTERS 2

/* Element types. */
#define ARMCI_INT 0
#define ARMCI_LONG 1
#define ARMCI_LONG_LONG 2
#define ARMCI_FLOAT 3
#define ARMCI_DOUBLE 4

/* == Messages == */

/* Start MPI if it is not running. With `comm`, a later ARMCI_Init takes that as its world.
 * With ARMCI_PROGRESS_RANKS they are collective, and a rank that is to be hidden does not return
 * from its next armci_msg call, so that ranks and sizes are the same before and after ARMCI_Init.
 */
void armci_msg_init(int *argc, char ***argv);
void armci_msg_init_comm(MPI_Comm comm);

/* End MPI, and with it ARMCI. */
void armci_msg_finalize(void);

/* End the whole job with a non-zero status. */
void armci_msg_abort(int code);

/* Return the caller's world rank, the number of ranks, and wall time in seconds. */
int armci_msg_me(void);
int armci_msg_nproc(void);
double armci_timer(void);

/* Blocking send and receive. A send to the caller itself is buffered. `len`, which may be NULL,
 * receives the length; armci_msg_rcvany returns the sender. */
void armci_msg_snd(int tag, void *buf, int len, int to);
void armci_msg_rcv(int tag, void *buf, int capacity, int *len, int from);
int armci_msg_rcvany(int tag, void *buf, int capacity, int *len);

/* == Collectives == */

/* Barriers. Like every collective here, they first complete the caller's operations at their
 * targets, and no rank leaves before all have done so. They are memory barriers for plain loads and
 * stores. */
void armci_msg_barrier(void);
void armci_msg_group_barrier(ARMCI_Group *group);

/* Broadcasts. The `clus` form goes from a domain's first rank to the rest of it. */
void armci_msg_bcast(void *buf, int len, int root);
void armci_msg_brdcst(void *buf, int len, int root);
void armci_msg_bcast_scope(int scope, void *buf, int len, int root);
void armci_msg_group_bcast_scope(int scope, void *buf, int len, int root, ARMCI_Group *group);
void armci_msg_clus_brdcst(void *buf, int len);

/* Send from group rank `first` to the `nranks` consecutive members that begin with it. */
void armci_grp_clus_brdcst(void *buf, int len, int first, int nranks, ARMCI_Group *group);

/* Combine `n` elements in place, leaving the result on every participant. `op` starts with +, *,
 * max, min, absmax or absmin; for integers also with && or land, || or lor (logical), & or band,
 * and |, bor or or (bitwise). The `clus` forms span the caller's domain. */
void armci_msg_gop_scope(int scope, void *x, int n, char *op, int type);
void armci_msg_group_gop_scope(int scope, void *x, int n, char *op, int type, ARMCI_Group *group);
void armci_msg_reduce(void *x, int n, char *op, int type);
void armci_msg_reduce_scope(int scope, void *x, int n, char *op, int type);
void armci_msg_igop(int *x, int n, char *op);
void armci_msg_lgop(long *x, int n, char *op);
void armci_msg_llgop(long long *x, int n, char *op);
void armci_msg_fgop(float *x, int n, char *op);
void armci_msg_dgop(double *x, int n, char *op);
void armci_msg_group_igop(int *x, int n, char *op, ARMCI_Group *group);
void armci_msg_group_lgop(long *x, int n, char *op, ARMCI_Group *group);
void armci_msg_group_llgop(long long *x, int n, char *op, ARMCI_Group *group);
void armci_msg_group_fgop(float *x, int n, char *op, ARMCI_Group *group);
void armci_msg_group_dgop(double *x, int n, char *op, ARMCI_Group *group);
void armci_msg_clus_igop(int *x, int n, char *op);
void armci_msg_clus_lgop(long *x, int n, char *op);
void armci_msg_clus_llgop(long long *x, int n, char *op);
void armci_msg_clus_fgop(float *x, int n, char *op);
void armci_msg_clus_dgop(double *x, int n, char *op);

/* Give everybody the record of `nbytes` whose leading key is the "min" or "max" among the ranks
 * that `contribute`. The lowest rank wins a tie; with no contributor nothing changes. */
void armci_msg_sel(void *x, int nbytes, char *op, int type, int contribute);
void armci_msg_sel_scope(int scope, void *x, int nbytes, char *op, int type, int contribute);

/* Give everybody each member's own entry of `ptrs`; `n` is the number of members. */
void armci_exchange_address(void *ptrs[], int n);
void armci_exchange_address_grp(void *ptrs[], int n, ARMCI_Group *group);

/* Give the caller's neighbours in a binary heap of the scope's ranks, -1 for none. The root's `up`
 * is the root. Not collective. */
void armci_msg_bintree(int scope, int *root, int *up, int *left, int *right);

#ifdef __cplusplus
}
#endif

#endif
