# shellcheck shell=bash
# Shared by the cases. Each runs in an empty directory, with $LOCK2 naming a git repository of lock2.
set -euxo pipefail

here=$LOCK2/tests/packaging

fail() {
  echo "$*" >&2
  exit 1
}

# exports_only REGEX LIBRARY: there are dynamic symbols, and they all match. musl's start-up files add two.
exports_only() {
  nm -D --defined-only --format=just-symbols "$2" | grep -Evx '_init|_fini' >exports
  if grep -Evx "$1" exports; then fail "$2 exports the symbols above"; fi
}

# needs_only REGEX FILE: every shared library that FILE names matches, libc and its loader aside.
needs_only() {
  objdump -p "$2" | awk '$1 == "NEEDED" { print $2 }' >needed
  if grep -Evx "libc\.so.*|ld-linux.*|$1" needed; then fail "$2 needs the libraries above"; fi
}

# version_in INCLUDE_DIRECTORY: prints LOCK2_VERSION_STRING.
version_in() { cc -E -P -include "$1/lock2/version.h" - <<<LOCK2_VERSION_STRING | tr -d '" \n'; }

# check_plugins C_COMPILER INCLUDE_DIRECTORY LIBRARY: two plugins, each with its own copy of LIBRARY, share locks.
check_plugins() {
  local compile=("$1" -std=c11 -O2 -Wall -Wextra -Werror -pthread -I"$2")
  "${compile[@]}" -shared -fPIC "$here/plugin.c" "$3" -o first.so
  exports_only plugin first.so
  needs_only '' first.so
  cp first.so second.so
  "${compile[@]}" -I"$LOCK2/tests/unit/support" "$here/plugin_host.c" "$LOCK2"/tests/unit/support/{support,child}.c "$3" -o host
  ./host ./first.so ./second.so
}

# check_unused_is_dropped LIBRARY: with --gc-sections, a program that uses one mutex links no other kind of lock.
check_unused_is_dropped() {
  cc -I"$LOCK2/include" "$here/one_mutex.c" "$1" -Wl,--gc-sections -o one_mutex
  ./one_mutex
  nm one_mutex >linked
  grep lock2_mutex_lock_slow linked
  if grep -E ' lock2_(monitor|rwlock|semaphore|barrier|cond)_' linked; then fail "one mutex links the functions above"; fi
}

# section_size REGEX FILE: the bytes in the sections whose names match.
section_size() { size -A "$2" | awk -v names="^($1)$" '$1 ~ names { sum += $2 } END { print sum }'; }

# check_size LIBRARY: one mutex from an optimised LIBRARY adds little to a program.
check_size() {
  local link=(cc -O2 -I"$LOCK2/include" "$here/count_mappings.c" "-Wl,--gc-sections,--wrap=mmap,--wrap=mmap64,--wrap=munmap")
  "${link[@]}" "$here/one_mutex.c" "$1" -o with_mutex
  "${link[@]}" -xc - -o without <<<'int main(void) {}'
  local code data mapped
  code=$(($(section_size .text with_mutex) - $(section_size .text without)))
  data=$(($(section_size '.data|.bss' with_mutex) - $(section_size '.data|.bss' without)))
  mapped=$(./with_mutex)
  ((code <= 19 * 1024)) || fail "one mutex adds $code bytes of code"
  ((mapped > 0)) || fail "the mappings were not counted"
  [[ $(uname -m) != x86_64 ]] || ((data + mapped <= 32 * 1024)) || fail "one mutex adds $data bytes of data and maps $mapped"
}

# install_from_conda_forge PACKAGE: installs it in ./tools.
install_from_conda_forge() {
  command -v micromamba || fail "this needs micromamba, to install conda-forge's $1"
  micromamba create -q -y -p "$PWD/tools" -c conda-forge "$1"
}

# check_cmake_parent NAME [CMAKE OPTION...]: builds and runs a CMake project whose only language is C.
check_cmake_parent() {
  cmake -G Ninja -S "$here/cmake_parent" -B "$1" "${@:2}"
  cmake --build "$1"
  "$1/consumer"
}
