/* The ELF notes in which compiled code describes itself to `lock2 check` and `lock2 profile`. A note adds no
 * instruction, and survives stripping and every linker. Not part of the API. */
#ifndef LOCK2_DETAIL_NOTE_H
#define LOCK2_DETAIL_NOTE_H

#include <lock2/detail/base.h>

#define LOCK2_NOTE_NAME "lock2.tools"

/* The file has a lock call that was compiled without LOCK2_CHECKED. */
#define LOCK2_NOTE_UNCHECKED 1

/* These two hold the distance to a pointer, in which the tool stores its entry point before the program starts. A
 * library finds that entry point by a weak import, but a linker may resolve a program's weak imports to null. */
#define LOCK2_NOTE_CHECKER 2
#define LOCK2_NOTE_HOOKS 3

/* Assembly that gives the file one note of that type, however often it is repeated. `value` is a 32-bit expression. */
#define LOCK2_NOTE(type, value) LOCK2_NOTE_OF_NUMBER(type, value)
#define LOCK2_NOTE_OF_NUMBER(type, value) \
  ".ifndef .Llock2_note_" #type           \
  "\n"                                    \
  ".pushsection .note." LOCK2_NOTE_NAME   \
  ", \"a\"\n"                             \
  ".balign 4\n"                           \
  ".Llock2_note_" #type                   \
  ":\n"                                   \
  ".long 12, 4, " #type                   \
  "\n"                                    \
  ".asciz \"" LOCK2_NOTE_NAME             \
  "\"\n"                                  \
  ".long " value                          \
  "\n"                                    \
  ".popsection\n"                         \
  ".endif"

/* The note is written only if a call of this is compiled, so merely including a header leaves none. `__inline__` keeps
 * the compiler from counting those lines as code when it decides what to inline. */
LOCK2_ATOMIC_INLINE void lock2_note_unchecked(void) {
#if defined(__ELF__) && !defined(LOCK2_CHECKED) && \
    ((defined(__clang__) && __clang_major__ >= 11) || (defined(__GNUC__) && __GNUC__ >= 9))
  __asm__ __volatile__ __inline__(LOCK2_NOTE(LOCK2_NOTE_UNCHECKED, "0") : :);
#endif
}

#endif
