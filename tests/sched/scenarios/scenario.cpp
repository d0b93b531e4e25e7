#include "scenarios/scenario.hpp"

#include "lib/core/word.hpp"
#include "lib/deadline.hpp"
#include "lib/policy/tuning.hpp"

namespace sim {

namespace internal = lock2::internal;

std::vector<Scenario>& Scenario::all() {
  static std::vector<Scenario> scenarios;
  return scenarios;
}

bool Scenario::add(Scenario scenario) noexcept {
  all().push_back(scenario);
  return true;
}

void Guarded::enter(bool exclusive) {
  ++uses_;
  entered_at_ = lock2::platform::spin_clock();
  admit(exclusive);
}

void Guarded::admit(bool exclusive) {
  check(writers_ == 0 && (!exclusive || readers_ == 0), "exclusion: two threads hold the lock");
  ++(exclusive ? writers_ : readers_);
  (exclusive ? write : read)(&data_, sizeof data_);
}

void Guarded::leave(bool exclusive) {
  (exclusive ? write : read)(&data_, sizeof data_);
  --(exclusive ? writers_ : readers_);
}

void Guarded::use(bool exclusive) {
  enter(exclusive);
  dawdle();
  leave(exclusive);
}

void Guarded::use_again(bool exclusive) {
  admit(exclusive);
  dawdle();
  leave(exclusive);
}

bool AnyDeadline::met(int error) const {
  check(error == 0 || error == ETIMEDOUT, "a wait returned an unexpected error");
  check(error == 0 || internal::Deadline(clock, &time).has_passed(), "a wait timed out early");
  return error == 0;
}

CustomWaiter::CustomWaiter()
    : waiter_{[](void* self, lock2_clock_t clock, const timespec* deadline) {
                return static_cast<CustomWaiter*>(self)->suspend(clock, deadline);
              },
              [](void* self) { static_cast<CustomWaiter*>(self)->resume(); }, this} {
  semaphore_.create();
}

CustomWaiter::~CustomWaiter() {
  check(resumes_ == taken_, "a resume is left over");
  semaphore_.destroy();
}

bool CustomWaiter::suspend(lock2_clock_t clock, const timespec* deadline) {
  Sleep how = Sleep::kInterrupted;
  while (how == Sleep::kInterrupted) how = semaphore_.wait(internal::Deadline(clock, deadline).timeout());
  const bool resumed = how == Sleep::kWoken;
  if (resumed) ++taken_;
  if (one_in(2)) migrate();
  return resumed;
}

void CustomWaiter::resume() {
  read(&waiter_, sizeof waiter_);
  check(resumes_++ == taken_, "a second resume came before the first was taken");
  semaphore_.post();
}

bool attempt(const std::function<bool()>& body) {
  if (Scenario::running->needs != Scenario::kColdThreads && one_in(5)) {
    internal::this_thread_slot().heat.set(5 + choose(4));
  }
  bool result = false;
  call([&] { result = body(); });
  return result;
}

void dawdle() {
  if (one_in(4)) {
    sleep_for(std::min(any_duration(), kMillisecond) + (one_in(3) ? internal::kNap : 0));
  } else {
    for (unsigned steps = choose(3); steps != 0; --steps) work(0);
  }
}

unsigned spawn_some(unsigned least, unsigned most, const Action& body) {
  const unsigned count = least + choose(most - least + 1);
  for (unsigned started = 0; started < count; ++started) spawn(body);
  return count;
}

void repeat(unsigned most, const Action& body) {
  for (unsigned left = 1 + choose(most); left != 0; --left) body();
}

unsigned spawn_sleeper(const Action& body) {
  const unsigned thread = spawn(body);
  await([thread] { return is_parked(thread); });
  return thread;
}

void lock(lock2_mutex_t& mutex) {
  attempt([&] {
    lock2_mutex_lock(&mutex);
    return true;
  });
}

void unlock(lock2_mutex_t& mutex) { lock2_mutex_unlock(&mutex); }

int holds_in(const lock2_word_t& word, const void* at, unsigned size, std::uint64_t value) {
  if (at != &word) return 0;
  const auto state = std::bit_cast<internal::State>(value);
  return static_cast<int>((state.holder() == internal::kLocked ? 1 : 0) + (size == 8 ? state.readers() : 0));
}

void stop_or_vanish(const Action& body, When when, const std::function<bool()>& resumes) {
  if (one_in(2)) {
    interruptible(body, when, [&] { await(resumes); });
  } else {
    abandonable(body, when);
  }
}

void check_idle(const lock2_word_t& word) {
  const internal::State state = internal::State::of(word);
  check(state.holder() != internal::kLocked && state.readers() == 0, "left over: an idle lock is held");
  const internal::Waiters waiters = internal::Waiters::of(word);
  check(is_disturbed() || waiters.sleepers + waiters.nappers + waiters.awake() == 0,
        "left over: an idle lock counts a waiter");
}

}  // namespace sim
