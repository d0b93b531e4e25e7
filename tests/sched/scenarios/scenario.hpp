// What the scenarios share. Each draws its own shape from the seed: how many threads, and which calls they make.
#pragma once

#include <lock2/lock2.h>

#include <vector>

#include "sim/kernel.hpp"
#include "sim/sim.hpp"

namespace sim {

struct Scenario {
  // Each includes the one before. See Explorer for punctual threads, and lib/policy/plan.hpp for cold ones.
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
  Semaphore semaphore_;
  std::uint32_t resumes_ = 0;
  std::uint32_t taken_ = 0;
};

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

void lock(lock2_mutex_t& mutex);
void unlock(lock2_mutex_t& mutex);

// For count_holds: the holds of `word` that a value at `at` stands for.
int holds_in(const lock2_word_t& word, const void* at, unsigned size, std::uint64_t value);

// Runs `body`. At a random point the thread may vanish from it, or stop until `resumes` holds.
void stop_or_vanish(const Action& body, When when, const std::function<bool()>& resumes);

// Fails if a lock that nobody uses is still held or, in an undisturbed run, still counts a waiter.
void check_idle(const lock2_word_t& word);

}  // namespace sim
