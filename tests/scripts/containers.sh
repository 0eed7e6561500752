#!/usr/bin/env bash
# Little room in /dev/shm, limits on memory, and a job that is killed.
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

refused_with() { passes "${@:2}" refused && printed "ARMCI_Malloc: cannot allocate \([0-9]+ bytes.*$1"; }

# The segments of the MPIs' own transports are theirs to clean up.
killed_job_leaves_nothing() {
    run 1x2 tests/scripts/make_mistake killed
    ((status != 0)) && ! printed '^PASSED' && ! grep '^left: ' "$output" | grep -vE 'vader_segment|sm_segment|ucx_shm|mpich_shm_'
}

check "more than the machine has" refused_with 'needs [0-9]+ bytes and has [0-9]+' 1x2 $allocate 100000000
if [[ -n ${ASAN_OPTIONS:-} ]]; then
    skip "more than ulimit -v allows" "the sanitizer needs terabytes of address space"
else
    check "more than ulimit -v allows" refused_with 'ulimit -v|and has' 1x2 bash -c 'ulimit -v 3000000; exec "$@"' - $allocate 2000
fi
if ! unshare -Urm mount -t tmpfs tmpfs /dev/shm 2>/dev/null; then
    skip "a small /dev/shm" "this needs user namespaces"
    exit
fi

contained "mount -t tmpfs -o size=64M tmpfs /dev/shm"
for layout in 1x2 2x2 1x2,ARMCI_SHM=0; do
    check "256 MiB a rank with 64 MiB of /dev/shm, $layout" passes $layout $allocate 256
done
check "a killed job leaves no file" killed_job_leaves_nothing

# Files as the kernel shows them for a limit of 300 MiB, in either version of control groups.
mkdir -p "$scratch/cgroup/memory"
for file in memory.max memory/memory.limit_in_bytes; do echo $((300 << 20)) >"$scratch/cgroup/$file"; done
contained "mount --rbind $scratch/cgroup /sys/fs/cgroup"
check "more than the control group allows" refused_with "and has $((300 << 20))" 1x2 $allocate 200
check "less than that" passes 1x2 $allocate 100
