#!/bin/bash
# The preload needs libc alone, and exports exactly those of libc's functions that work on a lock that may be ours.
# Whatever glibc it was built on, it loads on 2.34.
# usage: exports.sh PRELOAD
set -euo pipefail

names() { nm -D --defined-only "$1" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort -u; }

diff <(readelf -d "$1" | grep -oP 'NEEDED.*\[\K[^]]*' | grep -v '^ld-linux') <(echo libc.so.6)
libc=$(ldd "$1" | awk '$1 == "libc.so.6" { print $3 }')
locks='((__)?pthread_(mutex|cond|rwlock)|mtx|cnd)_.*'
waits='sem_(timed|clock)?wait|pthread_barrier_(wait|destroy)|pthread_spin_(un)?lock'
diff <(names "$1") <(names "$libc" | grep -xE "$locks|$waits|pthread_cancel" | grep -vE 'consistent|ceiling')
diff <(objdump -p "$1" | grep -oP '^ +0x.* GLIBC_\K.*' | cat - <(echo 2.34) | sort -V | tail -n 1) <(echo 2.34)
