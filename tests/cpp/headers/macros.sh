#!/bin/bash
# The headers compile after those of Qt, Unreal, Windows, X11 and Apple, whose macros have ordinary words for names.
# shellcheck source=tests/cpp/headers/common.sh
source "${0%/*}/common.sh"

qt=(emit forever foreach signals slots)
unreal=('check()' 'checkf()' 'checkSlow()' 'ensure()' 'verify()' 'verifyf()' 'unimplemented()' 'TEXT()' PI INDEX_NONE)
windows=('max()' 'min()' 'Yield()' ABSOLUTE CALLBACK CONST DELETE ERROR IGNORE IN INFINITE OPTIONAL OUT RELATIVE
  TRANSPARENT VOID GetObject GetCurrentTime MemoryBarrier cdecl far hyper interface near pascal small)
x11=(Above Absolute Always Below Bool Complex Convex CurrentTime Expose False None Status Success True Unsorted)
apple=('require()' 'require_action()' 'check_noerr()' Nil nil NO YES)

# The headers that lock2's include come first, as they have their own defences. Any use of a macro is an error.
{
  grep -rhoP '^#include <(?!lock2/|intrin|sanitizer/|liburing)[^>]*>' "$include" | sort -u
  echo '#include <liburing.h>'
} >system.h
printf '#define %s @\n' "${qt[@]}" "${unreal[@]}" "${windows[@]}" "${x11[@]}" "${apple[@]}" |
  sed 's/()/(...)/' >macros.h
(cd "$include" && printf '#include <%s>\n' lock2/*.h lock2/*.hpp) >all.cpp

for compiler in g++ "clang++ -fsanitize=thread -DLOCK2_CHECKED"; do
  $compiler -std=c++20 -fsyntax-only -I"$include" -include system.h -include macros.h all.cpp
done
