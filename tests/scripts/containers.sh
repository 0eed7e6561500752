#!/usr/bin/env bash
# Limits on memory, files and address space, namespaces, a small /dev/shm, and a job that is killed.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
needs_simulated_nodes "containers"
allocate=tests/scripts/allocate

# contained SETUP: from here on, jobs start in a mount namespace in which SETUP has been run.
contained() {
    launch=$scratch/launch
    cat >"$launch" <<END
#!/bin/sh
exec unshare -Urm sh -ec '$1; status=0; "\$@" || status=\$?; ls /dev/shm | sed "s/^/left: /"; exit \$status' - \\
    "$srcdir/tests/support/launch" "\$@"
END
    chmod +x "$launch"
}

# control_group NAME MIB: a folder with the files that either version of control groups shows.
control_group() {
    mkdir -p "$scratch/$1/memory"
    for file in memory.max memory/memory.limit_in_bytes; do echo $(($2 << 20)) >"$scratch/$1/$file"; done
}

# The job must have got as far as killing itself. The segments of the MPIs' own transports are
# theirs to clean up.
killed_job_leaves_nothing() {
    run 1x2 tests/scripts/make_mistake killed
    ((status != 0)) && ! timed_out && printed 'Killed|signal 9|EXIT CODE: 9' && ! printed '^PASSED' &&
        ! grep '^left: ' "$output" | grep -vE 'vader_segment|sm_segment|ucx_shm|mpich_shm_'
}

init_names_memory() {
    stops 'ARMCI_Init: .*out of memory: the control group.*ask the scheduler' "$1" $allocate 1 &&
        ! printed 'kind of window'
}

check "more than the machine has" refused_with 'needs [0-9]+ bytes and has [0-9]+; use more nodes' 1x2 $allocate 100000000
check "threads do not starve Malloc" passes 1x1,TEST_THREADS=1 tests/scripts/busy_threads
if setarch -R true 2>/dev/null; then
    check "one address without address randomisation" passes 1x3 setarch -R tests/api/addresses
else
    skip "one address without address randomisation" "setarch is not allowed here"
fi
check "an old kernel" passes 1x2 $allocate 20 old-kernel
check "no call for each page of a neighbour" passes 1x2,ARMCI_SHM=0 $allocate 20

check "more than ulimit -f allows" refused_with 'File too large.*ulimit -f' 1x2 $allocate 64 small-files
check "the same without sharing" passes 1x2,ARMCI_SHM=0 $allocate 64 small-files
for layout in 1x3 2+1,ARMCI_PROGRESS_{RANKS,THREAD}=1; do
    check "large parts have files of their own, $layout" passes "$layout" $allocate 257 part-files
done
if [[ -n ${ASAN_OPTIONS:-} ]]; then
    skip "ulimit -v" "the sanitizer needs terabytes of address space"
else
    check "more than ulimit -v allows" refused_with 'Cannot allocate memory.*ulimit -v' 1x2 $allocate 200 little-space
    check "the same without sharing" passes 1x2,ARMCI_SHM=0 $allocate 200 little-space
fi
if ! unshare -Urm mount -t tmpfs tmpfs /dev/shm 2>/dev/null; then
    skip "namespaces and control groups" "these need user namespaces"
    exit
fi

contained "mount -t tmpfs -o size=64M tmpfs /dev/shm"
for layout in 1x2 2x2 1x2,ARMCI_SHM=0; do
    check "100 MiB a rank with 64 MiB of /dev/shm, $layout" passes $layout $allocate 100
done
check "a killed job leaves no file" killed_job_leaves_nothing
# The MPIs' own transports have to be told not to reach into other processes.
apart=OMPI_MCA_btl_vader_single_copy_mechanism=none,OMPI_MCA_smsc=^cma,UCX_POSIX_USE_PROC_LINK=n,UCX_TLS=^cma
# A preloaded MPI may start a thread, and then unshare would fail.
# shellcheck disable=SC2016
own_user=(sh -c 'exec env -u LD_PRELOAD unshare -Ur env LD_PRELOAD="$LD_PRELOAD" "$@"' -)
check "a user namespace for each rank" passes "1x2,$apart" "${own_user[@]}" $allocate 100
check "a network namespace for each rank" passes 1x2 $allocate 8 own-network
for kernel in new-kernel old-kernel; do
    check "the same beyond /dev/shm, $kernel" refused_with '/dev/shm is full' 1x2 $allocate 100 own-network $kernel
done

mkdir "$scratch/backing"
contained "mount -t tmpfs -o size=32M tmpfs $scratch/backing"
for layout in 1x2 1x2,ARMCI_SHM=0; do
    check "a small folder for Open MPI's windows, $layout" \
        passes "$layout,OMPI_MCA_osc_sm_backing_directory=$scratch/backing" $allocate 64
done

control_group job 100
contained "mount --rbind $scratch/job /sys/fs/cgroup"
check "more than the control group allows" refused_with "control group .* has $((100 << 20)); ask" 1x2 $allocate 60
check "the same in small pieces" refused_with "control group" 1x2 $allocate 60 pieces charged
check "less than that" passes 1x2 $allocate 40 pieces charged
check "idle memory is given back first" passes 1x2 $allocate 46 after-idle charged
check "two groups at once, of which one fits" passes 1x2 $allocate 70 rivals charged

control_group throttled 100
mv "$scratch"/throttled/memory.{max,high}
mv "$scratch"/throttled/memory/memory.{limit_in_bytes,high}
contained "mount --rbind $scratch/throttled /sys/fs/cgroup"
check "more than memory.high" refused_with "control group" 1x2 $allocate 60

control_group rank0 100
control_group rank1 100
contained true
# shellcheck disable=SC2016
own_group=(unshare -m sh -ec 'mount --rbind "$0/rank${PMI_RANK:-$OMPI_COMM_WORLD_RANK}" /sys/fs/cgroup; exec "$@"' "$scratch")
check "a control group for each rank" passes 1x2 "${own_group[@]}" $allocate 80
check "more than that allows" refused_with "control group" 1x2 "${own_group[@]}" $allocate 120

control_group tiny 0
contained "mount --rbind $scratch/tiny /sys/fs/cgroup"
for layout in 1x2 2x1; do check "too little memory to start, $layout" init_names_memory $layout; done
