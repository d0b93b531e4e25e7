// A thread is hot if it keeps having to wait for the same lock again within kMoment of leaving a slow path. Threads
// that do so little between sections may be faster one at a time, each with the data in its own cache: see trial.hpp.
#pragma once

#include "lib/policy/spin.hpp"

namespace lock2::internal {

class Heat {
 public:
  // The calling thread's, as it starts to wait for `lock`.
  static Heat at_wait(const void* lock, Nanos now) {
    ThreadSlot& slot = this_thread_slot();
    const unsigned before = slot.heat.get();
    const bool is_back =
        slot.last_lock.get() == name_of(lock) && static_cast<std::uint32_t>(now) - slot.left_at.get() < kMoment;
    const unsigned level = is_back ? std::min(before + 1, kHottest) : before - std::min(before, 2U);
    set(lock, level);
    return Heat(level);
  }

  // The thread leaves a slow path, with the lock or having released it to a waiter.
  static void note_departure(Nanos now) { this_thread_slot().left_at.set(static_cast<std::uint32_t>(now)); }

  // The thread has had a whole turn at `lock`.
  static void note_turn(const void* lock) { set(lock, kHottest); }

  Heat() = default;

  [[nodiscard]] bool is_hot() const { return level_ >= kHot; }

 private:
  static constexpr unsigned kHot = 3;
  static constexpr unsigned kHottest = 8;

  explicit Heat(unsigned level) : level_(level) {}

  static std::uint32_t name_of(const void* lock) { return static_cast<std::uint32_t>(spread<32>(lock)); }

  static void set(const void* lock, unsigned level) {
    this_thread_slot().last_lock.set(name_of(lock));
    this_thread_slot().heat.set(static_cast<std::uint8_t>(level));
  }

  unsigned level_ = 0;
};

}  // namespace lock2::internal
