// The records of fat monitors, and their pool. No step takes a lock, so a fork can come between any two.
#pragma once

#include <lock2/cond.h>

#include "lib/monitor/mark.hpp"

namespace lock2::internal::monitor {

struct alignas(128) Record {
  const void* home;  // Set before any mark points here.
  // The pins ever made less those taken back, above the bits of the phase.
  std::uint64_t state;
  // The pins that ended with an unlock. Only the mutex's holder writes it, which saves the exit an atomic instruction.
  std::uint64_t departures;
  void* name;               // Constant while the record is attached.
  lock2_recursive_t lock;   // Only a thread itself writes its name as the owner.
  std::uint64_t displaced;  // The thin or revoking mark of a holder that has yet to adopt the lock, or 0.
  lock2_cond_t wait_set;
  std::uint32_t waiting;

  static Record& of(Mark fat);

  // Exact without a pin, as an owner has one.
  [[nodiscard]] bool is_mine_for(const lock2_monitor_t& monitor) const {
    return lock2_recursive_held(&lock) && load<kRelaxed>(name) == &monitor;
  }

  // Unlocks the mutex and ends the holder's pin.
  void release();

  // If the calling thread is the displaced holder, makes it the owner, with the pin that was made for it. If a biased
  // holder has left, releases for it. Call it pinned, on an attached record.
  bool adopt_or_release();

  [[nodiscard]] std::uint64_t pins() const;
};

// Keeps a record attached as it is, or detached.
class Pin {
 public:
  explicit Pin(Record& record);
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  ~Pin();

  [[nodiscard]] bool is_attached() const { return attached_; }
  [[nodiscard]] bool names(const lock2_monitor_t& monitor) const {
    return attached_ && load<kRelaxed>(record_->name) == &monitor;
  }
  // A record is named before it is swapped in, so the mark has to be read again.
  [[nodiscard]] bool serves(const lock2_monitor_t& monitor) const {
    return names(monitor) && Mark::in(monitor.mark) == Mark::pointing(Tag::kFat, record_);
  }

  // The caller has locked the mutex, and Record::release will end the pin.
  void keep() { record_ = nullptr; }

 private:
  Record* record_;
  bool attached_;
};

// Tries once to make the monitor fat, still held as `held` says. Returns false if there is no memory for a record.
bool inflate(lock2_monitor_t& monitor, Mark held);

// Releases each record that is locked for the bias of `revoking` although its thread has left.
void release_records_left_by(Mark revoking);

// Forgets every record, for a test that has also forgotten every monitor.
void reset_records();

}  // namespace lock2::internal::monitor
