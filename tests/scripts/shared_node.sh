#!/usr/bin/env bash
# What a node's ranks share: mappings, descriptors, and the node itself with other users.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
needs_simulated_nodes "shared nodes"
stranger=tests/scripts/stranger

names_descriptors() { passes 2x1,ARMCI_PROGRESS_RANKS=1 $stranger descriptors && printed 'to its server .*raise ulimit -n$'; }

counts_page_tables() {
    local mib=1000000
    passes 1x6 tests/scripts/allocate $mib refused small-pages &&
        (($(grep -oP 'needs \K[0-9]+' "$output") > (6 * mib << 20) * (512 + 4) / 512))
}

check "each hidden rank ends its block" passes 2x4,ARMCI_PROGRESS_RANKS=2 tests/stress/large_node 8
check "a thread shares its host's mapping" passes 2x2,ARMCI_PROGRESS_THREAD=1 tests/stress/large_node 8
check "no descriptor left" names_descriptors
check "page tables are counted" counts_page_tables
if ((EUID != 0)) || ! unshare -n ip link set lo up 2>/dev/null; then
    skip "another user" "it needs root, and a network namespace"
    exit
fi

# The stranger must find no socket but this job's.
printf '#!/bin/sh\nexec unshare -n sh -ec %s - "%s" "$@"\n' "'ip link set lo up; exec \"\$@\"'" "$launch" >"$scratch/launch"
chmod +x "$scratch/launch"
launch=$scratch/launch
for servers in ARMCI_PROGRESS_{RANKS,THREAD}=1; do
    check "another user fills the sockets, $servers" passes "2x2,$servers" $stranger full-sockets
done
check "another user takes the lock's name" passes 1x1 $stranger lock
