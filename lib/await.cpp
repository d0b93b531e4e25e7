// An unlock "calls" one waiter whose predicate holds: it marks it and wakes it. It calls no other until that one has
// had the mutex. A called waiter may stop on its way. So, as with the mutex, the others first sleep with a timer, and
// if one with no timer is ready, it is called too.
#include "lib/await.hpp"

#include "lib/closure.hpp"
#include "lib/core/phase.hpp"
#include "lib/mutex.hpp"
#include "lib/retry.hpp"
#include "platform/abandon.hpp"

namespace lock2::internal {

struct alignas(64) Awaiter {
  enum Use : std::uint32_t { kIdle, kTested, kAbandoned };

  // Whether to wake its waiter. Past the deadline the predicate is not called, since the waiter may have vanished.
  bool is_ready() {
    if (deadline.has_passed()) return true;
    if (!cas<kAcquire>(use, kIdle, kTested)) return false;
    const bool holds = predicate();
    store<kRelease>(use, kIdle);
    return holds;
  }

  // After this, nobody runs the predicate.
  void abandon() {
    retry_until([this] { return cas<kAcqRel>(use, kIdle, kAbandoned); });
  }

  [[nodiscard]] bool is_gone() const { return load<kAcquire>(use) == kAbandoned || epoch != platform::fork_epoch(); }

  lock2_phase_t call;  // The waiter spins on it, so it has a line of its own.
  std::uint32_t next_free;

  alignas(64) std::uint32_t use;  // Atomic. The fields below are under the mutex.
  std::uint32_t next;
  std::uint32_t epoch;
  bool is_called;
  bool is_deep;  // It sleeps with no timer.
  Deadline deadline;
  Closure<bool> predicate;
};

namespace {

Pool<Awaiter>& awaiters() { return commons().awaiters; }

// One mutex's waiters, oldest first, for its holder.
class AwaiterList {
 public:
  explicit AwaiterList(Word& word) : word_(word), first_(State::of(word).readers()) {}

  // Visits each waiter by its index, and unlinks those for which `keeps` returns false. They may have been given back.
  template <class Keeps>
  void filter(Keeps keeps) {
    const std::uint32_t old_first = first_;
    for (std::uint32_t* link = &first_; *link != 0;) {
      Awaiter& awaiter = awaiters()[*link];
      const std::uint32_t next = awaiter.next;
      if (keeps(*link, awaiter)) {
        link = &awaiter.next;
      } else {
        *link = next;
      }
    }
    if (first_ != old_first) publish();
  }

  // Does nothing if it is in the list.
  void append(std::uint32_t index) {
    std::uint32_t* link = &first_;
    while (*link != 0 && *link != index) link = &awaiters()[*link].next;
    if (*link == index) return;
    awaiters()[index].next = 0;
    *link = index;
    if (link == &first_) publish();
  }

 private:
  void publish() {
    State::update(word_, [this](State seen) {
      return seen.with_readers(first_).without(kAwaited).with(first_ != 0 ? kAwaited : 0);
    });
  }

  Word& word_;
  std::uint32_t first_;
};

// The waiter's part, from holding the mutex to holding it again.
int await_as(std::uint32_t index, lock2_mutex_t& mutex, const lock2_waiter_t* waiter, const Deadline& deadline) {
  Awaiter& own = awaiters()[index];
  for (own.is_deep = false;;) {
    own.epoch = platform::fork_epoch();
    own.is_called = false;
    AwaiterList(mutex.word).append(index);
    const std::uint32_t number = Phase::of(own.call).number();
    const Timeout timeout = own.is_deep ? deadline.timeout() : deadline.or_after(kNap);
    const Nanos patience = own.is_deep ? 0 : kSpin;
    unlock(mutex);
    outwait_phase(own.call, number, waiter, patience, timeout);
    lock(mutex, waiter);

    // Its timer has run out, so a called waiter may have vanished. One that has not will join the list again.
    if (!own.is_called) AwaiterList(mutex.word).filter([](std::uint32_t, Awaiter& other) { return !other.is_called; });
    if (own.predicate()) return 0;
    if (deadline.has_passed()) return ETIMEDOUT;
    if (own.is_called) count(Counter::kFutileWakeups);
    own.is_deep = !own.is_called;
  }
}

}  // namespace

const void* choose_awaiter(Word& word) {
  AwaiterList list(word);
  unsigned called = 0;
  list.filter([&](std::uint32_t index, Awaiter& awaiter) {
    if (awaiter.is_gone()) {
      // In a forked child, its waiter may be the thread that forked from a signal handler.
      if (load<kAcquire>(awaiter.use) == Awaiter::kAbandoned) awaiters().give_back(index);
      return false;
    }
    if (awaiter.is_called) called = 1;
    return true;
  });

  const void* napper = nullptr;
  list.filter([&](std::uint32_t /*index*/, Awaiter& awaiter) {
    const bool is_needed = !awaiter.is_called && called < (awaiter.is_deep ? 2 : 1);
    if (!is_needed || !awaiter.is_ready()) return true;
    ++called;
    awaiter.is_called = true;
    count(Counter::kNotifications);
    if (!Phase::after(Phase::of(awaiter.call).number(), 0).swap_into(awaiter.call).has_sleepers()) return true;
    // No timer would make up for it if this thread stopped between its release and the wake-up.
    if (awaiter.is_deep) unpark(&awaiter.call.key, kAll);
    if (!awaiter.is_deep) napper = &awaiter.call.key;
    return true;
  });
  return napper;
}

}  // namespace lock2::internal

int lock2_mutex_await_slow(lock2_mutex_t* mutex, lock2_predicate_t predicate, void* argument, std::size_t size,
                           const lock2_waiter_t* waiter, lock2_clock_t clock, const timespec* deadline) {
  using namespace lock2::internal;
  const Deadline until(clock, deadline);
  if (!until.is_valid()) return EINVAL;
  if (until.has_passed()) return ETIMEDOUT;
  const std::uint32_t index = awaiters().take();
  if (index == 0) {
    // With no memory for a record, all that is left is to look again soon.
    lock2_phase_t never_ends{};
    unlock(*mutex);
    outwait_phase(never_ends, 0, waiter, 0, until.or_after(kGrace));
    lock(*mutex, waiter);
    return 0;
  }

  Awaiter& own = awaiters()[index];
  store<kRelaxed>(own.use, Awaiter::kIdle);
  own.deadline = until;
  own.predicate.set(predicate, argument, size);
  const auto wait = [&] { return await_as(index, *mutex, waiter, until); };
  // The hook belongs to a thread, which a fiber may leave.
  const int error = waiter != nullptr ? wait() : lock2::platform::unless_abandoned(wait, [&own] { own.abandon(); });
  AwaiterList(mutex->word).filter([index](std::uint32_t other, Awaiter& /*awaiter*/) { return other != index; });
  awaiters().give_back(index);
  return error;
}
