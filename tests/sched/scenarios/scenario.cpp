#include "scenarios/scenario.hpp"

#include "lib/deadline.hpp"
#include "lib/lock_word.hpp"
#include "lib/thread_slot.hpp"

namespace sim {

namespace internal = lock2::internal;
namespace platform = lock2::platform;

std::vector<Scenario>& Scenario::all() {
  static std::vector<Scenario> scenarios;
  return scenarios;
}

bool Scenario::add(Scenario scenario) noexcept {
  all().push_back(scenario);
  return true;
}

void Guarded::enter(bool exclusive) {
  check(writers_ == 0 && (!exclusive || readers_ == 0), "exclusion: two threads hold the lock");
  ++(exclusive ? writers_ : readers_);
  ++uses_;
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
  platform::semacreate(sema_);
}

CustomWaiter::~CustomWaiter() {
  check(resumes_ == taken_, "a resume is left over");
  platform::semadestroy(sema_);
}

bool CustomWaiter::suspend(lock2_clock_t clock, const timespec* deadline) {
  const bool resumed = platform::semasleep(sema_, taken_, internal::Deadline(clock, deadline).timeout());
  if (resumed) ++taken_;
  if (one_in(2)) migrate();
  return resumed;
}

void CustomWaiter::resume() {
  read(&waiter_, sizeof waiter_);
  check(resumes_++ == taken_, "a second resume came before the first was taken");
  platform::semawakeup(sema_);
}

bool attempt(const std::function<bool()>& body) {
  // A thread that has been away keeps half of its heat.
  if (one_in(5)) internal::this_thread_slot().heat.set(2 * (internal::kHot + choose(2)));
  bool result = false;
  call([&] { result = body(); });
  return result;
}

void dawdle() {
  if (one_in(4)) {
    sleep_for(std::min(any_duration(), kMillisecond));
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

void check_idle(const lock2_word_t& word, const void* waitm) {
  using namespace internal;
  check((word.key & kLocked) == 0 && word.key < kReader, "left over: an idle lock is held");
  if (word.flags >> kEpochShift != platform::fork_epoch()) return;
  check(waitm == nullptr, "left over: an idle lock has a waiter");
  check(word.flags % (1U << kEpochShift) == 0, "left over: an idle lock has a waiter's flag");
}

}  // namespace sim
