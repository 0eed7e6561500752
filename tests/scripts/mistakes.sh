#!/usr/bin/env bash
# Each mistake ends the job with a line that names the rank, the call, the argument and its value.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
program=tests/scripts/make_mistake
at='0x[0-9a-f]+'
: "${TEST_LIMIT:=30}"
export TEST_LIMIT

check "no mistake, no error" passes 1x2 $program none
check before-mpi stops '^armci: ARMCI_Barrier: called before ARMCI_Init' solo $program before-mpi
while IFS='|' read -r name layouts message; do
    for layout in $layouts; do
        check "$name, $layout" stops "^armci: rank [0-9]+: $message" "$layout" $program "$name"
    done
done <<END
before-init|1x2|ARMCI_Put: called before ARMCI_Init
after-finalize|1x2|ARMCI_Get: called before ARMCI_Init, or after ARMCI_Finalize
rank|1x2|ARMCI_Put: proc is [0-9]+, but the ranks are 0 to
negative-rank|1x2|ARMCI_Get: proc is -1,
fence-rank|1x2|ARMCI_Fence: proc is 99,
type|1x2|ARMCI_Acc: type is 17,
rmw-op|1x2|ARMCI_Rmw: op is 7,
levels|1x2|ARMCI_PutS: levels is 9,
size|1x2|ARMCI_Get: bytes is -8,
count|1x2|ARMCI_GetS: count\[1\] is -2,
null-source|1x2|ARMCI_Put: src is NULL
null-target|1x2|ARMCI_Put: dst is NULL
null-scale|1x2|ARMCI_Acc: scale is NULL
null-stride|1x2|ARMCI_PutS: src_stride is NULL
null-segment|1x2|ARMCI_PutV: src_ptr_array\[0\] is NULL
outside|1x2 2x1|ARMCI_Put: dst is $at, which is in no allocation on rank 1
just-behind|1x2|ARMCI_GetValueInt: reads 4 bytes from an allocation of 64 bytes on rank 1, starting at its byte 64
past-end|1x2 2x1|ARMCI_Put: writes 72 bytes into an allocation of 64 bytes on rank 1.*dst is $at
past-own-end|1x2|ARMCI_Put: writes 72 bytes into an allocation of 64 bytes on rank 0
strided-past-end|1x2|ARMCI_PutS: writes 72 bytes into an allocation of 64 bytes on rank 1
before-start|1x2|ARMCI_GetS: reads 16 bytes from .* starting at its byte -8 .src is $at
vector-past-end|1x2|ARMCI_PutV: writes 8 bytes .* its byte 60 .an entry of dst_ptr_array is $at
rmw-past-end|1x2|ARMCI_Rmw: writes 8 bytes .*prem is $at
flag|1x2|ARMCI_Put_flag: flag is $at, which is in no allocation
overflow|1x2|ARMCI_PutS: the product of count\[\] overflows
freed|1x2 2x1|ARMCI_Put: dst is $at, which is in no allocation .* freed
length|1x2|ARMCI_Acc: bytes is 24, which is no multiple of the type's 16
mutex|1x2|ARMCI_Lock: mutex is 2, but rank 1 has 2
not-held|1x2|ARMCI_Unlock: mutex is 0 on rank 1, which the caller does not hold
held|1x2|ARMCI_Lock: mutex is 0 on rank 1, which the caller holds already
second-set|1x2|ARMCI_Create_mutexes: the mutexes exist already
operator|1x2|armci_msg_lgop: op is "xor",
real-operator|1x2|armci_msg_dgop: op is "&&", which takes only integers
scope|1x2|armci_msg_gop_scope: scope is 9,
root|1x2|armci_msg_bcast: root is 5000,
short-buffer|1x2|armci_msg_rcv: capacity is 8, but the message from rank 0 has 16
malloc-size|1x2|ARMCI_Malloc: bytes is -1,
interior-free|1x2|ARMCI_Free: ptr is $at, where none
null-free|1x2|ARMCI_Free: ptr is NULL, but the others free an allocation that has 64 bytes
double-free|1x2|ARMCI_Free: ptr is $at, where none .* freed
different|1x2 2x1|ARMCI_Free: ptr is $at here, but the ranks name different allocations
member|1x2|ARMCI_Group_create: ranks\[1\] is 0, which is listed twice
freed-group|1x2|armci_msg_group_barrier: group is $at, which holds no group
heap|1x2|ARMCI_Memget: bytes is 2097152, .* raise ARMCI_MEMGET_HEAP
past-heap|1x2|ARMCI_Memat: addr is .*, which does not come from ARMCI_Memget
other-world|1x2|ARMCI_Init_mpi_comm: comm has other ranks
error|1x2|ARMCI_Error: 100% %s broken .code 0
abort|1x2|armci_msg_abort: .*code 256
END
