/* Stands for a sanitizer or another preload, whose wrappers crash before it is initialised, or take locks. */
#define WRAP(name)                          \
  void wrapped_##name(void) __asm__(#name); \
  void wrapped_##name(void) { __builtin_trap(); }

WRAP(madvise)
WRAP(mprotect)
WRAP(pthread_setcanceltype)
WRAP(sched_getaffinity)
WRAP(strcmp)
WRAP(syscall)
