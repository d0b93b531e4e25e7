#!/bin/bash
# Unoptimised C++ files that differ in a setting each keep their own inline functions, and a plugin exports none.
# shellcheck source=tests/cpp/headers/common.sh
source "${0%/*}/common.sh"

cat >part.cpp <<'END'
#include <lock2/lock2.h>
extern "C" void *PART() { return (void *)lock2_mutex_unlock; }
END
cat >main.c <<'END'
void *plain(void), *same(void), *other(void);
int main(void) { return plain() == same() && plain() != other() ? 0 : 1; }
END

for compiler in g++ clang++; do
  compile=("$compiler" -fPIC -I"$include" -c part.cpp)
  "${compile[@]}" -DPART=plain -o plain.o
  "${compile[@]}" -DPART=same -o same.o
  "${compile[@]}" -DPART=other -DNDEBUG -o other.o
  cc main.c plain.o same.o other.o "$library" -o program
  ./program

  cc -shared plain.o "$library" -o plugin.so
  diff <(nm -D --defined-only --format=just-symbols plugin.so) <(echo plain)

  for setting in -DLOCK2_CHECKED -fsanitize=thread; do
    "${compile[@]}" -DPART=other "$setting" -o other.o
    shared=$(nm --defined-only plain.o other.o | awk '$2 == "W" { print $3 }' | sort | uniq -d)
    [[ -z $shared ]] || fail "the linker may take these from a file built with $setting: $shared"
  done
done
