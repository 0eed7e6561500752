/* The values and layouts that programs have been compiled with. None of these may ever change. */
#include "expect.h"

#include <armcix.h>
#include <string.h>

#define EXPECT_AT(type, member, offset) EXPECT_EQ(offsetof(type, member), offset)

static void expect_counting(const int *constants, int count)
{
    for (int i = 0; i < count; i++)
        EXPECT_EQ(constants[i], i);
}

int main(void)
{
    /* MPICH's communicators are ints, and Open MPI's are pointers. */
    const size_t comm = sizeof(MPI_Comm);

    expect_counting((int[]){ARMCI_ACC_INT, ARMCI_ACC_LNG, ARMCI_ACC_FLT, ARMCI_ACC_DBL,
                            ARMCI_ACC_CPL, ARMCI_ACC_DCP},
                    6);
    expect_counting(
        (int[]){ARMCI_FETCH_AND_ADD, ARMCI_FETCH_AND_ADD_LONG, ARMCI_SWAP, ARMCI_SWAP_LONG}, 4);
    expect_counting((int[]){SCOPE_ALL, SCOPE_NODE, SCOPE_MASTERS}, 3);
    expect_counting((int[]){ARMCI_INT, ARMCI_LONG, ARMCI_LONG_LONG, ARMCI_FLOAT, ARMCI_DOUBLE}, 5);
    EXPECT_EQ(ARMCI_DOMAIN_SMP, 0);
    EXPECT_EQ(ARMCI_MAX_STRIDE_LEVEL, 8);
    EXPECT_EQ(ARMCI_ACC_OFF, 36);
    EXPECT_EQ(sizeof(armci_size_t), 8);
    EXPECT_EQ(sizeof(armci_domain_t), 4);
    EXPECT_EQ(sizeof(armci_hdl_t), 8);
    EXPECT_EQ(_Alignof(armci_hdl_t), 4);

    EXPECT_EQ(sizeof(armci_giov_t), 24);
    EXPECT_AT(armci_giov_t, dst_ptr_array, 8);
    EXPECT_AT(armci_giov_t, bytes, 16);
    EXPECT_AT(armci_giov_t, ptr_array_len, 20);

    EXPECT_EQ(sizeof(ARMCI_Group), 2 * comm + 24);
    EXPECT_AT(ARMCI_Group, comm, 0);
    EXPECT_AT(ARMCI_Group, grp_to_abs, 2 * comm);
    EXPECT_AT(ARMCI_Group, abs_to_grp, 2 * comm + 8);
    EXPECT_AT(ARMCI_Group, rank, 2 * comm + 16);
    EXPECT_AT(ARMCI_Group, size, 2 * comm + 20);

    EXPECT_EQ(sizeof(armci_meminfo_t), 1056);
    EXPECT_AT(armci_meminfo_t, addr, 8);
    EXPECT_AT(armci_meminfo_t, size, 16);
    EXPECT_AT(armci_meminfo_t, cpid, 24);
    EXPECT_AT(armci_meminfo_t, idlist, 32);

    EXPECT_EQ(sizeof(stride_info_t), 120);
    EXPECT_AT(stride_info_t, stride_levels, 8);
    EXPECT_AT(stride_info_t, stride_arr, 12);
    EXPECT_AT(stride_info_t, seg_count, 44);
    EXPECT_AT(stride_info_t, size, 80);
    EXPECT_AT(stride_info_t, pos, 84);
    EXPECT_AT(stride_info_t, itr, 88);

    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", ARMCI_RMA_VERSION_MAJOR, ARMCI_RMA_VERSION_MINOR,
             ARMCI_RMA_VERSION_PATCH);
    EXPECT(strcmp(version, ARMCIX_Version()) == 0);
    return report_success(expectations_met);
}
