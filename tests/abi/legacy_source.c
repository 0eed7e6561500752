/* The habits of code written for legacy ARMCI and ComEx. It is compiled as every C and C++. */
#include <armci.h>
#include <message.h>

/* Clients declare some calls again by hand, and have names of their own that must stay free. */
#ifndef __cplusplus
/* NOLINTBEGIN(readability-redundant-declaration) */
extern int ARMCI_Malloc(void *ptr_arr[], armci_size_t bytes);
extern void armci_msg_dgop(double *x, int n, char *op);
extern void armci_write_strided(void *ptr, int levels, int stride_arr[], int count[], char *buf);
extern int ARMCI_Rmw(int op, void *ploc, void *prem, int extra, int proc);
/* NOLINTEND(readability-redundant-declaration) */
#endif
typedef int ARMCI_Datatype;
enum { ARMCI, FAIL };

#if !defined(ARMCI_ACC_DBL) || !defined(SCOPE_ALL) || ARMCI_MAX_STRIDE_LEVEL < 7
#error the constants have to be macros
#endif

int legacy_habits(void *remote, int type);

int legacy_habits(void *remote, int type)
{
    int stride[ARMCI_MAX_STRIDE_LEVEL] = {0};
    int count[ARMCI_MAX_STRIDE_LEVEL + 1] = {8};
    char op[] = "max";
    armci_req_t request;
    armci_hdl_t *handle = &request;
    armci_giov_t vector;
    double value = 1;

    ARMCI_INIT_HANDLE(handle);
    ARMCI_SET_AGGREGATE_HANDLE(handle);
    vector.ptr_array_len = vector.bytes = 0;
    ARMCI_NbPutV(&vector, 1, 0, handle);
    switch (type) {
    case ARMCI_ACC_DBL:
        ARMCI_AccS(type, &value, &value, stride, remote, stride, count, 0, armci_msg_me());
        break;
    default:
        armci_msg_sel(&value, sizeof value, op, ARMCI_DOUBLE, 1);
    }
    ARMCI_Finalize();
    return ARMCI_Finalize() + PARMCI_Initialized();
}
