#include "lib/contention.hpp"

#include <algorithm>

#include "lib/spin.hpp"

namespace lock2::internal {
namespace {

constinit std::atomic<const lock2_hooks_t*> installed_hooks{nullptr};

unsigned heat_on_entry(const void* lock) {
  const ThreadSlot& slot = this_thread_slot();
  const bool straight_back = slot.last_lock.get() == lock && Stopwatch(slot.left_at.get()).within(kHotReturn);
  return straight_back ? std::min(slot.heat.get() + 1, kHottest) : slot.heat.get() / 2;
}

void note_departure(const void* lock) {
  ThreadSlot& slot = this_thread_slot();
  slot.last_lock.set(lock);
  slot.left_at.set(platform::spin_clock());
}

}  // namespace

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

// A thread that has run a whole turn on the fast path learns here that it is still hot. Otherwise it would take the
// lock straight back from the waiter whose turn it is.
void note_contended_release(const void* lock) {
  const lock2_hooks_t* hooks = installed_hooks.load(std::memory_order_acquire);
  if (hooks != nullptr && hooks->contended_release != nullptr) hooks->contended_release(hooks->context, lock);
  note_departure(lock);
}

}  // namespace lock2::internal

const lock2_hooks_t* lock2_hooks_set(const lock2_hooks_t* hooks) {
  return lock2::internal::installed_hooks.exchange(hooks, std::memory_order_acq_rel);
}
