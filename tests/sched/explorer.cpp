#include "explorer.hpp"

#include <utility>

#include "sim/kernel.hpp"

namespace sim {
namespace {

constexpr unsigned kMaxSteps = 500'000;
constexpr unsigned kMaxLongWaits = 50;
constexpr unsigned kPriorities = 1000;

bool happens(unsigned odds) { return odds != 0 && one_in(odds); }

lock2_spin_t any_schedule() {
  lock2_spin_t schedule{};
  const char* text = choose({"default", "default", "3us+1", "1500ns", "200ns", "go", "1x1", "0x0+1", "off", "off"});
  lock2_spin_parse(text, &schedule);
  return schedule;
}

}  // namespace

Explorer::Explorer(bool punctual)
    : schedule_(any_schedule()),
      step_cost_(choose({1, 10, 60})),
      pause_cost_(choose({150, 700, 700, 3000, 8000})),
      keeps_priorities_(!one_in(3)),
      switch_odds_(keeps_priorities_ ? choose({4U, 10U, 25U, 60U}) : choose({1U, 2U, 5U})),
      jump_odds_(punctual ? 0 : choose({0U, 25U, 100U, 400U})),
      spurious_odds_(punctual ? 0 : choose({0U, 0U, 50U})),
      drain_odds_(choose({3U, 20U, 200U})) {
  using lock2::platform::Parker;
  if (one_in(4)) parker = choose({Parker::kSemaphore, Parker::kPthread});
  refuses_requeue = one_in(8);
  buffers_stores = one_in(2);
  if (one_in(4)) barriers_left = choose(3);
  for (int& priority : priorities_) priority = static_cast<int>(choose(kPriorities));
}

void Explorer::charge(const Step& step) {
  check(++steps_ < kMaxSteps, "hang: the threads run on without finishing");
  const bool pauses = step.kind == Step::Kind::kPause || step.kind == Step::Kind::kYield;
  machine.now += pauses ? pause_cost_ : step_cost_ + step.amount;

  // Spins are most of the steps, and the windows that matter are next to writes.
  const bool writes = step.kind == Step::Kind::kWrite;
  const bool near_write = std::exchange(wrote_, writes) || writes;
  if (one_in(near_write ? switch_odds_ : 3 * switch_odds_)) {
    priorities_[self()] = --lowest_priority_;
    if (!keeps_priorities_) {
      for (int& priority : priorities_) priority = static_cast<int>(choose(kPriorities));
    }
  }
  disturb();
}

void Explorer::disturb() {
  Thread& anybody = machine.threads[choose(static_cast<unsigned>(machine.threads.size()))];
  if (!anybody.stores.empty() && one_in(drain_odds_)) drain(anybody);
  if (anybody.parked_on != nullptr && happens(spurious_odds_)) anybody.wake_at = machine.now;
  if (happens(jump_odds_) && (one_in(3) || !skip_to_next_timer())) machine.now += any_duration();
}

Thread* Explorer::pick() {
  // No CPU keeps a store to itself for long, which a revoker relies on if barriers fail.
  if (machine.now - drained_at_ > kMillisecond) {
    drain_all();
    drained_at_ = machine.now;
  }
  if (Thread* thread = best_runnable()) return thread;
  check_no_wakeup_is_lost();
  const Nanos idle_since = machine.now;
  if (!skip_to_next_timer()) {
    const auto watcher = std::ranges::find(machine.threads, true, &Thread::awaits_standstill);
    return watcher == machine.threads.end() || watcher->finished ? nullptr : &*watcher;
  }
  if (machine.now - idle_since > kSecond / 10) ++long_waits_;
  check(long_waits_ < kMaxLongWaits, "hang: only timers wake the threads, and none gets on");
  return best_runnable();
}

Thread* Explorer::best_runnable() {
  const auto rank = [this](const Thread& thread) { return std::pair(!thread.is_lending, priorities_[thread.id]); };
  Thread* best = nullptr;
  for (Thread& thread : machine.threads) {
    const bool better = best == nullptr || rank(thread) > rank(*best);
    if (better && thread.due() <= machine.now) best = &thread;
  }
  return best;
}

bool Explorer::skip_to_next_timer() {
  Nanos next = kNever;
  for (const Thread& thread : machine.threads) {
    if (const Nanos due = thread.due(); due > machine.now) next = std::min(next, due);
  }
  if (next != kNever) machine.now = next;
  return next != kNever;
}

}  // namespace sim
