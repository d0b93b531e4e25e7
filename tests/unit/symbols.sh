#!/bin/bash
# usage: symbols.sh SHARED_LIBRARY INCLUDE_DIRECTORY
# The library exports the whole C API and nothing else, and needs libc alone.
set -euo pipefail
export LC_ALL=C
library=$1
headers=$2/lock2
status=0

# expect_none WHAT LIST
expect_none() {
  [[ -z $2 ]] && return
  printf 'FAILED: %s:\n%s\n' "$1" "$2"
  status=1
}

exported=$(nm -D --defined-only --format=just-symbols "$library" | sort)
imported=$(nm -D --undefined-only --format=just-symbols "$library")
needed=$(objdump -p "$library" | awk '$1 == "NEEDED" { print $2 }')
# io_uring support is optional, and lock2_alerts_slow is for Windows.
declared=$(grep -rhzoP --include='*.h' --exclude=uring.h '\nLOCK2_(API|INLINE|FAST) [^(;]*?\Klock2_\w+(?=\()' "$headers" |
  tr '\0' '\n' | grep -vx lock2_alerts_slow | sort -u)

grep -qx lock2_mutex_lock <<<"$declared" || expect_none "the headers were not understood" "$headers"
expect_none "exported without the prefix" "$(grep -v '^lock2_' <<<"$exported")"
expect_none "declared but not exported" "$(comm -23 <(echo "$declared") <(echo "$exported"))"
expect_none "needed besides libc" "$(grep -vE '^(libc\.so|ld-linux)' <<<"$needed")"
expect_none "imported, though it allocates or is C++" \
  "$(grep -E '^((m|c|re|aligned_)alloc|posix_memalign|__tls_get_addr)\b|^(_Z|__cxa_(throw|guard)|__gxx)' <<<"$imported")"
exit $status
