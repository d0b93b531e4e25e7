// What the scenarios share. Each draws its own shape from the seed: how many threads, and which calls they make.
#pragma once

#include <lock2/lock2.h>

#include <vector>

#include "sim/sim.hpp"

namespace sim {

#ifdef LOCK2_TEST_STRICT_UNLOCK
inline constexpr bool kStrict = true;
#else
inline constexpr bool kStrict = false;
#endif

struct Scenario {
  enum Needs : std::uint8_t { kNothing, kPunctualThreads, kTimers };

  static std::vector<Scenario>& all();
  static bool add(Scenario scenario) noexcept;
  [[nodiscard]] bool needs_timers() const { return needs == kTimers; }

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

  // How many times it has been entered.
  [[nodiscard]] unsigned uses() const { return uses_; }

 private:
  std::uint64_t& data_ = make<std::uint64_t>("data");
  unsigned writers_ = 0;
  unsigned readers_ = 0;
  unsigned uses_ = 0;
};

// A deadline on either clock, from already past to far off.
struct AnyDeadline {
  // Whether `error` is success. It must be that, or a timeout that is not early.
  [[nodiscard]] bool met(int error) const;

  lock2_clock_t clock = choose<lock2_clock_t>({LOCK2_CLOCK_MONOTONIC, LOCK2_CLOCK_REALTIME});
  timespec time = lock2_deadline_after(clock, one_in(16) ? -1 : any_duration());
};

// A fiber's way to sleep, which holds the library to the contract of lock2_waiter_t. Make it inside a call.
class CustomWaiter {
 public:
  CustomWaiter();
  CustomWaiter(const CustomWaiter&) = delete;
  CustomWaiter& operator=(const CustomWaiter&) = delete;
  ~CustomWaiter();

  [[nodiscard]] const lock2_waiter_t* get() const { return &waiter_; }

 private:
  bool suspend(lock2_clock_t clock, const timespec* deadline);
  void resume();

  lock2_waiter_t waiter_;
  lock2::platform::Sema sema_;
  std::uint32_t resumes_ = 0;
  std::uint32_t taken_ = 0;
};

// As `call`, for a function with a result. Now and then it makes the thread hot first.
bool attempt(const std::function<bool()>& body);

// Spends no time, or a little, or sleeps.
void dawdle();

// Starts between `least` and `most` threads, and returns how many.
unsigned spawn_some(unsigned least, unsigned most, const Action& body);

// Runs `body` between one and `most` times.
void repeat(unsigned most, const Action& body);

// Starts a thread, and waits until it sleeps.
unsigned spawn_sleeper(const Action& body);

void lock(lock2_mutex_t& mutex);
void unlock(lock2_mutex_t& mutex);

// Fails if a lock that nobody uses is still held, or still has a waiter or a waiter's flag.
void check_idle(const lock2_word_t& word, const void* waitm);

}  // namespace sim
