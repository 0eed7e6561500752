#!/usr/bin/env bash
# The cache line and the spin hint of each processor family, as Clang compiles them for it.
# shellcheck source=tests/support/tap.sh
. "${srcdir:?}/tests/support/tap.sh"
if ! command -v clang >/dev/null; then
    skip "other processors" "it needs Clang"
    exit
fi

# compiles_to PROCESSOR LINE INSTRUCTION
compiles_to() {
    clang --target="$1-linux-gnu" -ffreestanding -O1 -I"$srcdir/src" -S -x c -o "$output" - <<END && printed "$3"
#include "base/compiler.h"
_Static_assert(ARX_CACHE_LINE == $2, "the cache line");
void spin(void) { arx_cpu_relax(); }
END
}

check "x86-64" compiles_to x86_64 64 '^\s+pause'
check "Arm" compiles_to aarch64 256 '^\s+isb'
check "POWER" compiles_to powerpc64le 128 '^\s+(or 1, ?1, ?1|mr\s+1, 1)'
