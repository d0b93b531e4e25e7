// The memory that all locks share, among all copies of the library. It is never unmapped, so a thread may use it when
// the lock that it came for may already be freed. Locks find their entries by hashing their addresses.
#pragma once

#include <lock2/detail/key.h>

#include <array>

#include "lib/atomic.hpp"
#include "lib/thread_slot.hpp"

namespace lock2::internal {

// A table that is mapped, as zeros, when it is first needed.
template <class Table>
class Lazy {
 public:
  // Null if nobody has needed it yet.
  [[nodiscard]] Table* get() const { return static_cast<Table*>(load<kSeqCst>(table_)); }

  // Null if there is no memory. A mapping that loses the race is never touched, and so costs only addresses.
  Table* get_or_map() {
    if (get() == nullptr) cas<kSeqCst>(table_, nullptr, platform::map_forever(sizeof(Table)));
    return get();
  }

  // For a copy of the library that may not map memory.
  void provide(Table& table) { store<kSeqCst>(table_, &table); }

 private:
  void* table_;
};

struct Awaiters;
struct Lines;
struct Offers;
struct ReaderTable;
namespace monitor {
class Threads;
}

struct Commons {
  // Raise it with any change to this layout, to one of the tables, or to the meaning of a lock's bits.
  static constexpr std::uint32_t kFormat = 4;

  // See lock2_alerts.
  std::array<std::uint32_t, LOCK2_ALERTS_STRIDE << LOCK2_ALERTS_BITS> alerts;

  Lazy<Lines> lines;
  Lazy<ReaderTable> readers;
  Lazy<Awaiters> awaiters;
  Lazy<Offers> offers;
  Lazy<monitor::Threads> monitor_threads;
  std::array<void*, 20> monitor_records;  // See monitor/records.hpp.

  // How many threads are in the kernel's queues for the addresses that hash here. A thread that is jumped out of its
  // sleep, or lost in a fork, stays counted, which costs a needless system call at each wake-up.
  alignas(64) std::array<std::uint32_t, std::size_t{1} << limits::kSleeperBits> sleepers;
};

extern Hint<Commons*> known_commons;
LOCK2_COLD Commons& find_commons();

inline Commons& commons() {
  Commons* known = known_commons.get();
  return LOCK2_LIKELY(known != nullptr) ? *known : find_commons();
}

inline std::uint32_t& alerts_of(const std::uint32_t* key) { return commons().alerts[LOCK2_ALERTS_INDEX(key)]; }

inline std::uint32_t& sleepers_of(const void* address) {
  return commons().sleepers[spread<limits::kSleeperBits>(address)];
}

// A hash of an address and a count, which names one event in a table that addresses share. It is always even.
inline std::uint64_t token(const void* address, std::uint32_t count) {
  return (reinterpret_cast<std::uintptr_t>(address) * std::uint64_t{0x9e3779b97f4a7c15} + count) * 2;
}

}  // namespace lock2::internal
