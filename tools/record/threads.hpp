// The threads' records for lock2 check: what each holds, and what it waits for.
#pragma once

#include "tools/record/check_layout.hpp"
#include "tools/record/session.hpp"

namespace lock2::record {

// Null if all the records belong to living threads.
Thread* claim_record(CheckRecording& recording, Process process);

// A thread claims a new record after a fork. It also does if its record was taken over, which happens when a thread in
// another pid namespace looks up its id and finds nobody.
inline Thread* this_thread(CheckRecording& recording) {
  LOCK2_PRELOADED_TLS static Thread* record = nullptr;
  LOCK2_PRELOADED_TLS static std::uint32_t claimed_in = 0;
  const Process process = Session::process();
  if (claimed_in != process.serial || (record != nullptr && record->process != process)) [[unlikely]] {
    record = claim_record(recording, process);
    claimed_in = process.serial;
  }
  return record;
}

// A thread's list of holds. Others may remove an entry, and a signal handler may run between any two steps.
class Holds {
 public:
  explicit Holds(Thread& thread) : thread_(thread) {}

  [[nodiscard]] Hold* begin() const { return thread_.holds.data(); }
  [[nodiscard]] Hold* end() const { return begin() + size(); }

  [[nodiscard]] bool empty() const { return size() == 0; }

  // With null, finds a gap.
  [[nodiscard]] Hold* find(const void* lock) const {
    for (Hold& hold : *this) {
      if (hold.lock.load(std::memory_order_relaxed) == lock) return &hold;
    }
    return nullptr;
  }

  // Returns false if the list is full.
  bool add(const void* lock, const Acquisition& acquisition) {
    Hold* hold = find(nullptr);
    if (hold == nullptr && size() == kMaxHolds) return false;
    if (hold == nullptr) {
      hold = end();
      resize(size() + 1);
    }
    hold->depth = 1;
    hold->acquisition = acquisition;
    hold->acquisition.mode = once_granted(acquisition.mode);
    hold->lock.store(lock, std::memory_order_release);
    return true;
  }

  void remove(Hold& hold) {
    hold.lock.store(nullptr, std::memory_order_relaxed);
    while (size() != 0 && end()[-1].lock.load(std::memory_order_relaxed) == nullptr) resize(size() - 1);
  }

 private:
  [[nodiscard]] std::uint32_t size() const { return thread_.hold_count.load(std::memory_order_relaxed); }
  void resize(std::uint32_t size) { thread_.hold_count.store(size, std::memory_order_relaxed); }

  Thread& thread_;
};

}  // namespace lock2::record
