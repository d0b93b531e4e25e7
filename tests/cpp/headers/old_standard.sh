#!/bin/bash
# Below C++17, a C++ header gives one error, which says so. The C API still works.
# shellcheck source=tests/cpp/headers/common.sh
source "${0%/*}/common.sh"

for compiler in g++ clang++; do
  for header in "$include"/lock2/{lock2,mutex,condition_variable,guards,monitor,shared_mutex,small_mutex,upgrade_lock,wait}.hpp; do
    if $compiler -std=c++14 -fsyntax-only -I"$include" -include "$header" -xc++ /dev/null 2>errors; then
      fail "$header compiled as C++14"
    fi
    [[ $(grep -c 'error: ' errors) == 1 ]] || fail "$(cat errors)"
    grep 'need C++17' errors
  done
  $compiler -std=c++11 -Wall -Wextra -Werror -fsyntax-only -I"$include" -include lock2/lock2.h -xc++ /dev/null
done
