// lock2 profile stands in front of libc's jumps, by which a signal handler can leave a wait for good.
#include "tools/record/next.hpp"
#include "tools/record/profiler.hpp"
#include "tools/record/session.hpp"

// Each is defined under another name, since <setjmp.h> may declare it as an alias of __longjmp_chk.
#define LOCK2_WATCH_JUMP(name)                                                   \
  namespace {                                                                    \
  LOCK2_NEXT(name, void(void*, int))                                             \
  }                                                                              \
  LOCK2_RECORDER_EXPORT void watched_##name(void* target, int value) asm(#name); \
  void watched_##name(void* target, int value) {                                 \
    lock2::record::end_waits_of_this_thread();                                   \
    next_##name(target, value);                                                  \
  }

LOCK2_WATCH_JUMP(longjmp)
LOCK2_WATCH_JUMP(_longjmp)
LOCK2_WATCH_JUMP(siglongjmp)
LOCK2_WATCH_JUMP(__longjmp_chk)

namespace {
LOCK2_NEXT(setcontext, int(const void*))
}

LOCK2_RECORDER_EXPORT int watched_setcontext(const void* context) asm("setcontext");
int watched_setcontext(const void* context) {
  lock2::record::end_waits_of_this_thread();
  return next_setcontext(context);
}
