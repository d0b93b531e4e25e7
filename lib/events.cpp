#include "lib/events.hpp"

#include <lock2/detail/note.h>

#include <initializer_list>

#include "lib/thread_slot.hpp"

#ifdef __ELF__
// `lock2 profile` preloads a definition, and so reaches programs that link the library. Otherwise its address is null.
// Its wait_begin takes the WaitKind in place of a context.
extern "C" [[gnu::weak, gnu::visibility("default")]] const lock2_hooks_t lock2_preloaded_hooks;
// It also finds this by its note and sets it, for a program whose linker has dropped the weak import.
[[gnu::visibility("hidden"), gnu::used]] constinit const lock2_hooks_t* noted_hooks asm("lock2_noted_hooks") = nullptr;
asm(LOCK2_NOTE(LOCK2_NOTE_HOOKS, "lock2_noted_hooks - ."));
#define LOCK2_PROFILER_HOOKS (noted_hooks != nullptr ? noted_hooks : &lock2_preloaded_hooks)
#else
#define LOCK2_PROFILER_HOOKS nullptr
#endif

namespace lock2::internal {
namespace {

constinit std::atomic<const lock2_hooks_t*> installed_hooks{nullptr};

const lock2_hooks_t* own_hooks() { return installed_hooks.load(std::memory_order_acquire); }

const lock2_hooks_t* profiler_hooks() { return LOCK2_PROFILER_HOOKS; }

}  // namespace

WaitEvent::WaitEvent(const void* object, WaitKind kind) : object_(object), profiler_{profiler_hooks()} {
  if (profiler_.hooks != nullptr) {
    profiler_.token = profiler_.hooks->wait_begin(reinterpret_cast<void*>(static_cast<std::uintptr_t>(kind)), object);
  }
  if (kind == WaitKind::kCondition) return;
  count(Counter::kContendedAttempts);
  const lock2_hooks_t* hooks = own_hooks();
  own_ = {hooks, hooks != nullptr && hooks->wait_begin != nullptr ? hooks->wait_begin(hooks->context, object) : 0};
}

void report_contended_release(const void* lock) {
  for (const lock2_hooks_t* hooks : {own_hooks(), profiler_hooks()}) {
    if (hooks != nullptr && hooks->contended_release != nullptr) hooks->contended_release(hooks->context, lock);
  }
}

}  // namespace lock2::internal

const lock2_hooks_t* lock2_hooks_set(const lock2_hooks_t* hooks) {
  return lock2::internal::installed_hooks.exchange(hooks, std::memory_order_acq_rel);
}
