#include "scenarios/scenario.hpp"

#include "lib/deadline.hpp"
#include "lib/policy/tuning.hpp"
#include "lib/policy/turnstile.hpp"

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

namespace {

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

}  // namespace

bool call_wait(const Wait& wait, bool as_fiber, bool may_fail) {
  return attempt([&] {
    const AnyDeadline deadline;
    const timespec* time = may_fail ? &deadline.time : nullptr;
    const int error = as_fiber ? wait(CustomWaiter().get(), deadline.clock, time) : wait(nullptr, deadline.clock, time);
    check(may_fail || error == 0, "a wait with no deadline failed");
    return deadline.met(error);
  });
}

void make_hot() { internal::this_thread_slot().heat.set(static_cast<std::uint8_t>(5 + choose(4))); }

bool attempt(const std::function<bool()>& body) {
  if (Scenario::running->needs != Scenario::kColdThreads && one_in(5)) make_hot();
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

bool has_futex() { return lock2::platform::parker() == lock2::platform::Parker::kFutex; }

void start_turns(lock2_mutex_t& mutex) {
  internal::TurnstileWord word{};
  word.takes_turns = 1;
  mutex.hints.turnstile = word.bits();
}

lock2_mutex_t& make_mutex() {
  auto& mutex = make<lock2_mutex_t>("mutex");
  if (one_in(2)) start_turns(mutex);
  return mutex;
}

void expecting(const lock2_mutex_t& mutex, const std::function<bool()>& is_due, const Action& body) {
  waiting_for(
      &mutex, [&] { return !is_held(mutex.key) && is_due(); }, body);
}

void lock(lock2_mutex_t& mutex) {
  const auto call = [&] {
    lock2_mutex_lock(&mutex);
    return true;
  };
  expecting(
      mutex, [] { return true; }, [&] { attempt(call); });
}

void unlock(lock2_mutex_t& mutex) {
  lock2_mutex_unlock(&mutex);
  work(0);  // Others may run while its store is still buffered.
}

void count_holds_of(const std::uint32_t& key) {
  count_holds([&key](const void* at, std::uint64_t value) {
    return at == &key && is_held(static_cast<std::uint32_t>(value)) ? 1 : 0;
  });
}

void stop_or_vanish(const Action& body, When when, const std::function<bool()>& resumes) {
  if (one_in(2)) {
    interruptible(body, when, [&] {
      note_stop();
      await(resumes);
    });
  } else if (!abandonable(body, when)) {
    note_stop();
  }
}

void check_idle(const lock2_mutex_t& mutex) {
  check(!is_held(mutex.key), "left over: an idle lock is held");
  check(is_disturbed() || internal::TurnstileWord::in(mutex.hints.turnstile).state == internal::TurnstileWord::kVacant,
        "left over: an idle lock's turnstile has a leader");
}

}  // namespace sim
