// The waiter's side of a conditional critical section.
#include "lib/await/awaiters.hpp"
#include "lib/mutex/mutex.hpp"
#include "lib/retry.hpp"
#include "platform/abandon.hpp"

namespace lock2::internal {
namespace {

// From holding the mutex to holding it again.
int await_as(std::uint32_t index, Awaiter& own, lock2_mutex_t& mutex, const lock2_waiter_t* waiter) {
  for (;;) {
    own.epoch = platform::fork_epoch();
    const std::uint32_t number = Phase::of(own.call).number();
    AwaiterList(mutex.key).add(index);
    unlock(mutex);
    if (waiter != nullptr || !spin_out_phase(own.call, number)) {
      sleep_out_phase(own.call, number, waiter, own.deadline.timeout());
    }
    lock(mutex, waiter);
    AwaiterList(mutex.key).remove(index);
    if (own.is_called) count(OtherCounter::kNotifications);
    if (own.predicate()) return 0;
    if (own.deadline.has_passed()) return ETIMEDOUT;
    count(Counter::kFutileWakeups);
  }
}

// After this, nobody runs the predicate.
void abandon(Awaiter& own) {
  retry_until([&own] { return cas<kAcqRel>(own.use, Awaiter::kIdle, Awaiter::kAbandoned); });
}

}  // namespace
}  // namespace lock2::internal

int lock2_mutex_await_slow(lock2_mutex_t* mutex, lock2_predicate_t predicate, void* argument, std::size_t size,
                           const lock2_waiter_t* waiter, lock2_clock_t clock, const timespec* deadline) {
  using namespace lock2::internal;
  const Deadline until(clock, deadline);
  if (!until.is_valid()) return EINVAL;
  if (until.has_passed()) return ETIMEDOUT;
  Awaiters* awaiters = commons().awaiters.get_or_map();
  const std::uint32_t index = awaiters != nullptr ? awaiters->take() : 0;
  if (index == 0) {
    // With no memory for a record, all that is left is to look again soon.
    lock2_phase_t never_ends{};
    unlock(*mutex);
    sleep_out_phase(never_ends, 0, waiter, until.or_after(kGrace));
    lock(*mutex, waiter);
    return 0;
  }

  Awaiter& own = (*awaiters)[index];
  store<kRelaxed>(own.use, Awaiter::kIdle);
  own.deadline = until;
  own.is_fiber = waiter != nullptr;
  own.size = size;
  own.predicate.set(predicate, argument, size);
  const auto wait = [&] { return await_as(index, own, *mutex, waiter); };
  // The hook belongs to a thread, which a fiber may leave.
  const int error = waiter != nullptr ? wait() : lock2::platform::unless_abandoned(wait, [&own] { abandon(own); });
  awaiters->give_back(index);
  return error;
}
