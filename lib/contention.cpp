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

// Stands for the initial hooks, as GNU ld zeroes a weak symbol that only an initialiser names.
constexpr lock2_hooks_t kNeverSet{};
constinit std::atomic<const lock2_hooks_t*> installed_hooks{&kNeverSet};

const lock2_hooks_t* resolved(const lock2_hooks_t* hooks) { return hooks == &kNeverSet ? LOCK2_INITIAL_HOOKS : hooks; }

const lock2_hooks_t* current_hooks() { return resolved(installed_hooks.load(std::memory_order_acquire)); }

void restart_turn(ThreadSlot& slot, Nanos now) {
  slot.turn_since.set(now);
  slot.turn_unlocks.set(0);
  slot.turn_was_hot.set(false);
}

unsigned heat_on_entry(ThreadSlot& slot, const void* lock, Nanos now) {
  const unsigned heat = slot.heat.get();
  if (slot.last_lock.get() != lock) return heat / 2;
  if (slot.turn_was_hot.get()) return kHottest;
  const auto away = static_cast<std::uint64_t>(now - slot.left_at.get());
  if (away >= kColdReturn) return heat / 2;
  if (static_cast<Nanos>(away) < std::max(kHotReturn, slot.trade.get())) {
    return std::clamp(heat + 1, slot.was_displaced.get() ? kHot + 1 : 0, kHottest);
  }
  if (heat >= kHot) return heat - 1;
  slot.warm_returns.set(slot.warm_returns.get() + 1);
  return heat;
}

}  // namespace

Contention::Contention(const void* lock) : lock_(lock), hooks_(current_hooks()) {
  ThreadSlot& slot = this_thread_slot();
  const Nanos now = began_at_;
  heat_ = heat_on_entry(slot, lock, now);
  yields_ = slot.turn_is_over.get() && slot.last_lock.get() == lock;
  slot.turn_is_over.set(false);
  just_woken_ = static_cast<std::uint64_t>(now - slot.woken_at.get()) < kFewSteps;
  in_herd_ = just_woken_ && slot.woken_in_herd.get();
  restart_turn(slot, now);  // A thread that meets others does not have the lock to itself.
  count(Counter::kContendedAttempts);
  if (hooks_ != nullptr && hooks_->wait_begin != nullptr) token_ = hooks_->wait_begin(hooks_->context, lock);
}

void Contention::try_turn_if_due() {
  Hint<unsigned>& warm_returns = this_thread_slot().warm_returns;
  if (warm_returns.get() < kTurnProbe) return;
  warm_returns.set(0);
  heat_ = std::max(heat_, kHot);
}

void Contention::end(bool acquired, bool brief) {
  if (hooks_ != nullptr && hooks_->wait_end != nullptr) hooks_->wait_end(hooks_->context, lock_, token_, acquired);
  ThreadSlot& slot = this_thread_slot();
  slot.heat.set(heat_);
  note_departure(lock_);
  if (brief) {
    const Nanos took = std::clamp<Nanos>(slot.left_at.get() - began_at_, 0, kSlowestTrade);
    slot.trade.set((3 * slot.trade.get() + took) / 4);
  }
}

void note_departure(const void* lock, bool displaced) {
  ThreadSlot& slot = this_thread_slot();
  slot.was_displaced.set(displaced);
  slot.last_lock.set(lock);
  slot.left_at.set(platform::spin_clock());
}

void begin_turn(const void* lock) {
  ThreadSlot& slot = this_thread_slot();
  slot.turn_lock.set(usable_schedule().nanoseconds != 0 ? lock : nullptr);
  restart_turn(slot, platform::spin_clock());
}

bool check_turn(ThreadSlot& slot, bool hurried) {
  const Stopwatch turn(slot.turn_since.get());
  slot.turn_was_hot.set(turn.within(slot.turn_unlocks.get() * kHotPeriod));
  if (turn.within(hurried ? kHurriedTurn : kLongestTurn)) return false;
  note_departure(slot.turn_lock.get());
  slot.turn_lock.set(nullptr);
  slot.turn_is_over.set(true);
  return true;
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
