#!/bin/bash
# usage: tests/tsan/run.sh BUILD_DIRECTORY
# Builds the scenarios with GCC's and Clang's ThreadSanitizer, against a library built with it and one built without.
# The first also has LOCK2_CHECKED, whose book-keeping the sanitizer must not see.
set -euo pipefail
out=$1
mkdir -p "$out"
./dev amalgamate "$out" >/dev/null

# library NAME COMPILER [FLAG]
library() { "${@:2}" -std=c++20 -O1 -fPIC -fno-exceptions -c "$out/lock2.cpp" -o "$out/$1.o"; }

# check C_COMPILER C++_COMPILER
check() {
  local kind settings=()
  library "$1-sanitized" "$2" -fsanitize=thread
  for kind in plain "$1-sanitized"; do
    "$1" -std=c11 -O1 -g -Wall -Wextra -Werror -fsanitize=thread -Iinclude -Itests/unit/support "${settings[@]}" \
      tests/tsan/*.c tests/unit/support/{support,child}.c "$out/$kind.o" -o "$out/$1"
    TSAN_OPTIONS="halt_on_error=1 atexit_sleep_ms=0" "$out/$1" | sed "s/^/$1, $kind library: /"
    settings=(-DLOCK2_CHECKED)
  done
}

library plain g++
check gcc g++ &
first=$!
status=0
check clang clang++ &
wait $! || status=1
wait $first || status=1
exit $status
