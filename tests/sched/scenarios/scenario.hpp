// What the scenarios share. Each draws its own shape from the seed: how many threads, and which calls they make.
#pragma once

#include <lock2/lock2.h>

#include <vector>

#include "sim/kernel.hpp"
#include "sim/sim.hpp"

namespace sim {

struct Scenario {
  // Each includes the one before. See Explorer for punctual threads, and lib/policy/heat.hpp for cold ones.
  enum Needs : std::uint8_t { kNothing, kPunctualThreads, kColdThreads };

  static inline const Scenario* running = nullptr;

  static std::vector<Scenario>& all();
  static bool add(Scenario scenario) noexcept;

  const char* name;
  Needs needs;
  void (*body)();
};

#define SCENARIO(name, needs)                                                           \
  void name();                                                                          \
  const bool name##_is_added = sim::Scenario::add({#name, sim::Scenario::needs, name}); \
  void name()

// The data that a lock guards. It fails the run if holders overlap, or if one does not happen before the next.
class Guarded {
 public:
  void enter(bool exclusive);
  void leave(bool exclusive);

  // Enters, takes some time, and leaves.
  void use(bool exclusive = true);

  // The same, later in one hold.
  void use_again(bool exclusive);

  // How many holds have entered it, and when the last did.
  [[nodiscard]] unsigned uses() const { return uses_; }
  [[nodiscard]] Nanos entered_at() const { return entered_at_; }

 private:
  void admit(bool exclusive);

  std::uint64_t& data_ = make<std::uint64_t>("data");
  unsigned writers_ = 0;
  unsigned readers_ = 0;
  unsigned uses_ = 0;
  Nanos entered_at_ = 0;
};

// A deadline on either clock, from already past to far off.
struct AnyDeadline {
  // Whether `error` is success. It must be that, or a timeout that is not early.
  [[nodiscard]] bool met(int error) const;

  lock2_clock_t clock = choose<lock2_clock_t>({LOCK2_CLOCK_MONOTONIC, LOCK2_CLOCK_REALTIME});
  timespec time = lock2_deadline_after(clock, one_in(16) ? -1 : any_duration());
};

// A wait that takes a waiter, a clock and a deadline.
using Wait = std::function<int(const lock2_waiter_t*, lock2_clock_t, const timespec*)>;

// Calls `wait` as a thread or a fiber, with AnyDeadline or with none. Returns whether it succeeded.
bool call_wait(const Wait& wait, bool as_fiber, bool may_fail);

// Makes the thread one that has kept coming back to its lock.
void make_hot();

// As `call`, for a function with a result. Now and then it makes the thread hot first.
bool attempt(const std::function<bool()>& body);

// Spends no time, or a little, or sleeps, at times past the end of a nap.
void dawdle();

// Starts between `least` and `most` threads, and returns how many.
unsigned spawn_some(unsigned least, unsigned most, const Action& body);

// Runs `body` between one and `most` times.
void repeat(unsigned most, const Action& body);

// Starts a thread, and waits until it sleeps.
unsigned spawn_sleeper(const Action& body);

// Whether threads sleep in the kernel's queue.
bool has_futex();

// A mutex, at times one whose hot threads have begun to take turns.
lock2_mutex_t& make_mutex();
void start_turns(lock2_mutex_t& mutex);

inline bool is_held(std::uint32_t key) { return (key & LOCK2_KEY_HELD) != 0; }

// As waiting_for, where `body` can go on once `is_due` holds and the mutex is free.
void expecting(const lock2_mutex_t& mutex, const std::function<bool()>& is_due, const Action& body);

void lock(lock2_mutex_t& mutex);
void unlock(lock2_mutex_t& mutex);

// As count_holds, for the key of a mutex.
void count_holds_of(const std::uint32_t& key);

// Runs `body`. At a random point the thread may vanish from it, or stop until `resumes` holds.
void stop_or_vanish(const Action& body, When when, const std::function<bool()>& resumes);

// Fails if a mutex that nobody uses is still held or, in an undisturbed run, still has a leader at its turnstile.
void check_idle(const lock2_mutex_t& mutex);

}  // namespace sim
