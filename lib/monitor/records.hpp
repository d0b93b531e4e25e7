// The records of fat monitors, and their pool. No step takes a lock, so a fork can come between any two.
#pragma once

#include <lock2/cond.h>

#include "lib/monitor/inherited.hpp"
#include "lib/monitor/mark.hpp"
#include "lib/monitor/traffic.hpp"
#include "lib/mutex/mutex.hpp"
#include "lib/park/commons.hpp"

namespace lock2::internal::monitor {

// The records are in hash tables, each twice as large as the one before and mapped when it is first needed. A monitor
// takes a record in the first table that has room near its hash. Only the first table's records stay with idle
// monitors. That bounds their number without a count, which every inflation and deflation would have to write.
inline auto& tables() { return commons().monitor_records; }

struct alignas(128) Record {
  // The bits of `state`. At 0 the record is free.
  static constexpr std::uint64_t kNaming = 1;      // One thread has claimed it. To the others it is still detached.
  static constexpr std::uint64_t kAttached = 2;    // It has been given a name.
  static constexpr std::uint64_t kCounted = 4;     // It has been swapped into the mark, and counted as an inflation.
  static constexpr std::uint64_t kDeflating = 8;   // One thread is checking that the mutex is free,
  static constexpr std::uint64_t kUntouched = 16;  // and nobody has pinned the record since it began.
  static constexpr std::uint64_t kPin = std::uint64_t{1} << 32;  // The count of pins. See Pin.

  std::uint64_t state;
  lock2_recursive_t lock;   // Only a thread itself writes its name as the owner.
  std::uint64_t displaced;  // The thin or revoking mark of a holder that has yet to adopt the lock, or 0.
  std::uint32_t waiting;    // Threads in a wait call.
  std::uint32_t free_key;   // A recent key of the mutex, as if free. Loading the key just after an unlock is slow.
  Traffic traffic;

  alignas(64) void* name;  // The monitor's address. It does not change while the record is attached.
  lock2_cond_t wait_set;
  bool may_stay_idle;  // It is in the first table. Set once, before any mark points here.
  Inherited inherited_pins;
  Inherited inherited_waiting;

  static Record& of(Mark fat) { return fat.target<Record>(); }

  [[nodiscard]] bool has_name(const lock2_monitor_t& monitor) const { return load<kAcquire>(name) == &monitor; }

  // A record gets its name before the mark points to it, so check this too once the record cannot change.
  [[nodiscard]] bool is_in(const lock2_monitor_t& monitor) const {
    return Mark::in(monitor.mark) == Mark::pointing(Tag::kFat, this);
  }

  [[nodiscard]] bool is_mine_for(const lock2_monitor_t& monitor) const {
    return lock2_recursive_held(&lock) && has_name(monitor);
  }

  // Whether the record is the monitor's, and nobody is deflating it.
  [[nodiscard]] bool is_settled_in(const lock2_monitor_t& monitor) const {
    return (lock2_atomic_load_u64(&state) & (kAttached | kDeflating)) == kAttached && has_name(monitor) &&
           is_in(monitor);
  }

  // Locks a free record without a pin. A deflation raises the upper bits of the mutex's key, so the CAS fails if the
  // record has gone to another monitor since the check. Check again afterwards, because the key can wrap.
  bool try_lock_unpinned(const lock2_monitor_t& monitor) {
    const std::uint32_t key = load<kAcquire>(free_key);
    return is_settled_in(monitor) && cas<kSeqCst>(lock.mutex.key, key, key | kHeld);
  }

  // For a thread that has locked the mutex under a pin.
  void note_key() { store<kRelease>(free_key, Key{}.with_upper(Key::in(lock.mutex.key).upper()).bits); }

  // For a thread that has locked the mutex, and knows that the record is the monitor's.
  void take_ownership(bool has_waited) {
    const std::uintptr_t self = lock2_thread_self();
    lock2_recursive_set_owner(&lock, self);
    traffic.note_entry(self, has_waited);
  }

  // For the owner: releases the monitor, and tries to leave it thin if that is faster.
  void exit() { traffic.favors_thin() ? release_and_deflate() : release(); }

  void release() {
    lock2_recursive_set_owner(&lock, 0);
    if (!lock2_count_release(&lock.mutex.hints) || is_spare() ||
        !lock2_key_release(&lock.mutex.key, load<kRelaxed>(free_key)))
      release_slow();
  }

  // These are out of line, so that an exit needs no stack frame.
  void release_slow();
  void release_and_deflate();

  // If the calling thread is the displaced holder, makes it the owner and returns true. If a biased holder has left,
  // releases for it. Call it under a pin that serves `monitor`.
  bool adopt_or_release(const lock2_monitor_t& monitor);

  // Whether the last thread to leave the record is to deflate it.
  [[nodiscard]] bool is_spare() const { return !may_stay_idle; }

  // Returns whether it took the record from a monitor. Any thread may call it at any time.
  bool try_deflate();

  [[nodiscard]] std::uint32_t pins() const { return static_cast<std::uint32_t>(lock2_atomic_load_u64(&state) / kPin); }
};

static_assert(sizeof(Record) == 128);

// Stops a record from being detached or attached, so that it cannot go to another monitor.
class Pin {
 public:
  explicit Pin(Record& record);
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  ~Pin();

  [[nodiscard]] bool is_attached() const { return attached_; }
  [[nodiscard]] bool names(const lock2_monitor_t& monitor) const { return attached_ && record_.has_name(monitor); }
  [[nodiscard]] bool serves(const lock2_monitor_t& monitor) const { return names(monitor) && record_.is_in(monitor); }

 private:
  Record& record_;
  bool attached_;
};

// Tries once to make the monitor fat, if it is still held as `held` says, or thin by anybody. Returns false if there is
// no memory for a record.
bool inflate(lock2_monitor_t& monitor, Mark held);

// Releases each record that is locked for the bias of `revoking` although its thread has left.
void release_records_left_by(Mark revoking);

}  // namespace lock2::internal::monitor
