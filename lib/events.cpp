#include "lib/events.hpp"

#include "lib/thread_slot.hpp"

#ifdef __ELF__
// `lock2 profile` preloads a definition, and so reaches programs that link the library. Otherwise its address is null.
extern "C" [[gnu::weak, gnu::visibility("default")]] const lock2_hooks_t lock2_preloaded_hooks;
#define LOCK2_INITIAL_HOOKS (&lock2_preloaded_hooks)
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
  return resolved(installed_hooks.exchange(hooks, std::memory_order_acq_rel));
}
