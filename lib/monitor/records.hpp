// The records of fat monitors, and their pool. No step takes a lock, so a fork can come between any two.
#pragma once

#include <lock2/cond.h>

#include "lib/monitor/threads.hpp"
#include "lib/mutex.hpp"

namespace lock2::internal::monitor {

// Each chunk is twice as large as the one before.
struct Pool {
  std::uint32_t chunk_count;
  std::array<void*, 24> chunks;
  alignas(128) std::uint32_t in_use;
  std::uint32_t hand;  // Where the next search starts, so that idle records are taken back in turn.
};

extern Pool pool;

struct alignas(128) Record {
  // The bits of `state`. At 0 the record is free.
  static constexpr std::uint64_t kNaming = 1;      // One thread has claimed it. To the others it is still detached.
  static constexpr std::uint64_t kAttached = 2;    // It has a name.
  static constexpr std::uint64_t kCounted = 4;     // It has been swapped in, and is in the counters.
  static constexpr std::uint64_t kDeflating = 8;   // One thread is looking whether the mutex is free,
  static constexpr std::uint64_t kUntouched = 16;  // and nobody has pinned the record since it began.
  static constexpr std::uint64_t kKeeper = 32;     // The count of keepers, who stop it from being attached,
  static constexpr std::uint64_t kPin = std::uint64_t{1} << 32;  // and of pins, which stop it from being detached too.

  std::uint64_t state;
  lock2_recursive_t lock;   // Only a thread itself writes its name as the owner.
  std::uint64_t displaced;  // The thin or revoking mark of a holder that has yet to adopt the lock, or 0.
  std::uint32_t waiting;
  alignas(64) const void* home;  // Set before any mark points here.
  void* name;                    // Constant unless the record is free.
  lock2_cond_t wait_set;

  static Record& of(Mark fat) { return fat.target<Record>(&pool); }

  [[nodiscard]] bool has_name(const lock2_monitor_t& monitor) const { return load<kRelaxed>(name) == &monitor; }

  // A record is named before it is swapped in, so the mark has to be read again once the record cannot change.
  [[nodiscard]] bool is_in(const lock2_monitor_t& monitor) const {
    return Mark::in(monitor.mark) == Mark::pointing(Tag::kFat, this);
  }

  [[nodiscard]] bool is_mine_for(const lock2_monitor_t& monitor) const {
    return lock2_recursive_held(&lock) && has_name(monitor);
  }

  [[nodiscard]] Kept& kept_by(Thread& thread) const {
    return thread.kept[reinterpret_cast<std::uintptr_t>(this) / sizeof(Record) % thread.kept.size()];
  }

  // Whether the calling thread keeps the record, and it has the monitor's name.
  [[nodiscard]] bool is_kept_for(const lock2_monitor_t& monitor) const {
    Thread* thread = threads.find_self();
    return thread != nullptr && load<kRelaxed>(kept_by(*thread).record) == this && has_name(monitor);
  }

  // A keeper locks first, and then confirms. Either it sees a deflater's flag, or that deflater sees the mutex locked.
  bool try_lock_unpinned() { return lock2_word_cas(&lock.mutex.word, kSeqCst); }

  // The name counts again, as a signal handler may have let the record go.
  [[nodiscard]] bool confirms(const lock2_monitor_t& monitor) const {
    return (lock2_atomic_load_u64(&state) & (kAttached | kDeflating)) == kAttached && has_name(monitor) &&
           is_in(monitor);
  }

  // Call it pinned. A thread that enters the same record several times in a row becomes its keeper.
  void note_pinned_entry();

  void release() {
    lock2_recursive_set_owner(&lock, 0);
    if (lock2_word_release(&lock.mutex.word)) {
      deflate_if_crowded();
    } else {
      release_to_waiters();
    }
  }

  // Out of line, so that an exit needs no stack frame.
  void release_to_waiters();

  // If the calling thread is the displaced holder, makes it the owner and returns true. If a biased holder has left,
  // releases for it. Call it pinned, on an attached record.
  bool adopt_or_release();

  // Returns whether it took the record from a monitor. Any thread may call it at any time.
  bool try_deflate();

  void deflate_if_crowded() {
    if (load<kRelaxed>(pool.in_use) > limits::kIdleRecords) try_deflate();
  }

  [[nodiscard]] std::uint64_t pins() const { return lock2_atomic_load_u64(&state) / kPin; }
};

// Keeps a record attached as it is, or detached.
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

// Tries once to make the monitor fat, still held as `held` says. Returns false if there is no memory for a record.
bool inflate(lock2_monitor_t& monitor, Mark held);

// Releases each record that is locked for the bias of `revoking` although its thread has left.
void release_records_left_by(Mark revoking);

}  // namespace lock2::internal::monitor
