#include "lib/contention.hpp"

#include <algorithm>

#include "lib/spin.hpp"

#ifdef __ELF__
// `lock2 profile` preloads a definition, and so reaches programs that link the library. Otherwise its address is null.
extern "C" [[gnu::weak, gnu::visibility("default")]] const lock2_hooks_t lock2_preloaded_hooks;
#define LOCK2_INITIAL_HOOKS (&lock2_preloaded_hooks)
#else
#define LOCK2_INITIAL_HOOKS nullptr
#endif

namespace lock2::internal {
namespace {

constinit std::atomic<const lock2_hooks_t*> installed_hooks{LOCK2_INITIAL_HOOKS};

unsigned heat_on_entry(const void* lock) {
  const ThreadSlot& slot = this_thread_slot();
  const bool straight_back = slot.last_lock.get() == lock && Stopwatch(slot.left_at.get()).within(kHotReturn);
  return straight_back ? std::min(slot.heat.get() + 1, kHottest) : slot.heat.get() / 2;
}

}  // namespace

void note_departure(const void* lock) {
  ThreadSlot& slot = this_thread_slot();
  slot.last_lock.set(lock);
  slot.left_at.set(platform::spin_clock());
}

Contention::Contention(const void* lock)
    : lock_(lock), hooks_(installed_hooks.load(std::memory_order_acquire)), heat_(heat_on_entry(lock)) {
  count(Counter::kContendedAttempts);
  if (hooks_ != nullptr && hooks_->wait_begin != nullptr) token_ = hooks_->wait_begin(hooks_->context, lock);
}

void Contention::end(bool acquired) {
  if (hooks_ != nullptr && hooks_->wait_end != nullptr) hooks_->wait_end(hooks_->context, lock_, token_, acquired);
  this_thread_slot().heat.set(heat_);
  note_departure(lock_);
}

void report_contended_release(const void* lock) {
  const lock2_hooks_t* hooks = installed_hooks.load(std::memory_order_acquire);
  if (hooks != nullptr && hooks->contended_release != nullptr) hooks->contended_release(hooks->context, lock);
}

}  // namespace lock2::internal

const lock2_hooks_t* lock2_hooks_set(const lock2_hooks_t* hooks) {
  return lock2::internal::installed_hooks.exchange(hooks, std::memory_order_acq_rel);
}
