// The waiters of conditional critical sections. The upper bits of a mutex's key name the first of them, which sends
// its unlocks to the slow path. The mutex itself guards their list.
//
// Waiters with the same predicate form a group, oldest first, and only the first of each group is tested. An unlock
// "calls" one waiter whose predicate holds: it moves it to the front of the list, and wakes it. Unlocks call no other
// until that one has had the mutex, or has been on its way for so long that it may have stopped.
//
// Threads and fibers are called apart, one of each, since a thread must never wait behind a fiber that only it can run.
#pragma once

#include <lock2/await.h>

#include "lib/closure.hpp"
#include "lib/park/pool.hpp"
#include "lib/phase.hpp"

namespace lock2::internal {

struct alignas(64) Awaiter {
  enum Use : std::uint32_t { kIdle, kTested, kAbandoned };

  [[nodiscard]] bool shares_predicate_with(const Awaiter& other) const {
    return is_fiber == other.is_fiber && size == other.size && predicate.is_same_as(other.predicate, size);
  }

  lock2_phase_t call;  // The waiter spins on it, so it has a line of its own.
  std::uint32_t next_free;

  alignas(64) std::uint32_t use;  // Atomic. The fields below are under the mutex.
  std::uint32_t next_group;       // These two are kept only by the first of a group.
  std::uint32_t last_in_group;
  std::uint32_t next_in_group;
  std::uint32_t epoch;
  bool is_fiber;
  bool is_called;
  Nanos called_at;
  Deadline deadline;
  std::size_t size;  // Of what the predicate has captured.
  Closure<bool> predicate;
};

struct Awaiters : Pool<Awaiter> {};

// One mutex's waiters, for its holder.
class AwaiterList {
 public:
  explicit AwaiterList(std::uint32_t& key);
  AwaiterList(const AwaiterList&) = delete;
  AwaiterList& operator=(const AwaiterList&) = delete;
  ~AwaiterList();

  void add(std::uint32_t index);

  // Does nothing if it is not in the list.
  void remove(std::uint32_t index);

  // Returns a word to unpark after the release, or null.
  const std::uint32_t* call_one(bool is_fiber);

 private:
  void remove_first_of_group(std::uint32_t& link);

  std::uint32_t& key_;
  std::uint32_t first_;
};

}  // namespace lock2::internal
