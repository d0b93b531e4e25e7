#include "lib/events.hpp"

#include <lock2/detail/note.h>

#include "lib/thread_slot.hpp"

#ifdef __ELF__
// `lock2 profile` preloads a definition, and so reaches programs that link the library. Otherwise its address is null.
extern "C" [[gnu::weak, gnu::visibility("default")]] const lock2_hooks_t lock2_preloaded_hooks;
// It also finds this by its note and sets it, for a program whose linker has dropped the weak import.
[[gnu::visibility("hidden"), gnu::used]] constinit const lock2_hooks_t* noted_hooks asm("lock2_noted_hooks") = nullptr;
asm(LOCK2_NOTE(LOCK2_NOTE_HOOKS, "lock2_noted_hooks - ."));
#define LOCK2_INITIAL_HOOKS (noted_hooks != nullptr ? noted_hooks : &lock2_preloaded_hooks)
#else
#define LOCK2_INITIAL_HOOKS nullptr
#endif

namespace lock2::internal {
namespace {

// Stands for the initial hooks, as GNU ld zeroes a weak symbol that only an initialiser names.
constexpr lock2_hooks_t kNeverSet{};
constinit std::atomic<const lock2_hooks_t*> installed_hooks{&kNeverSet};

const lock2_hooks_t* resolved(const lock2_hooks_t* hooks) { return hooks == &kNeverSet ? LOCK2_INITIAL_HOOKS : hooks; }

const lock2_hooks_t* current_hooks() { return resolved(installed_hooks.load(std::memory_order_acquire)); }

}  // namespace

WaitEvent::WaitEvent(const void* lock) : lock_(lock), hooks_(current_hooks()) {
  count(Counter::kContendedAttempts);
  if (hooks_ != nullptr && hooks_->wait_begin != nullptr) token_ = hooks_->wait_begin(hooks_->context, lock);
}

void report_contended_release(const void* lock) {
  const lock2_hooks_t* hooks = current_hooks();
  if (hooks != nullptr && hooks->contended_release != nullptr) hooks->contended_release(hooks->context, lock);
}

}  // namespace lock2::internal

const lock2_hooks_t* lock2_hooks_set(const lock2_hooks_t* hooks) {
  using namespace lock2::internal;
  // A release of no lock tells `lock2 profile` that it may miss waits from now on.
  const lock2_hooks_t* profiler = resolved(&kNeverSet);
  if (profiler != nullptr && hooks != profiler) profiler->contended_release(profiler->context, nullptr);
  return resolved(installed_hooks.exchange(hooks, std::memory_order_acq_rel));
}
