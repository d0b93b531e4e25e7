// What platform/platform.hpp promises, checked with no lock in between: the locks' timers would hide a lost wake-up.
#include <cmocka.h>
#include <lock2/atomic.h>
#include <lock2/detail/thread.h>

#include <cerrno>
#include <initializer_list>

#include "platform/platform.hpp"
#include "support.h"

#ifdef _WIN32
#include "platform/windows/win32.hpp"
#endif

namespace {

using namespace lock2::platform;
using Kind = Timeout::Kind;

// A binary semaphore on whichever kind of sleep the back end has.
class Sleeper {
 public:
  Sleeper() { semacreate(sema_); }
  ~Sleeper() { semadestroy(sema_); }

  bool sleep(Timeout timeout = {}) {
    if (parker() != Parker::kFutex) return semasleep(sema_, timeout);
    while (lock2_atomic_swap_u32(&posted_, 0) == 0) {
      if (futexsleep(&posted_, 0, timeout) == Sleep::kTimedOut) return false;
    }
    return true;
  }

  void wake() {
    if (parker() != Parker::kFutex) return semawakeup(sema_);
    lock2_atomic_store_u32(&posted_, 1);
    futexwakeup(&posted_, 1);
  }

 private:
  Sema sema_;
  std::uint32_t posted_ = 0;
};

constexpr int kRounds = 3000;

void an_early_wakeup_is_kept_and_consumed_once() {
  for (const Kind kind : {Kind::kRealtime, Kind::kMonotonic, Kind::kRelative}) {
    Sleeper sleeper;
    sleeper.wake();
    CHECK(sleeper.sleep({kind, 0}));
    CHECK(!sleeper.sleep({kind, 0}));
    CHECK(!sleeper.sleep({Kind::kRelative, 2 * kMillisecond}));
  }
}

void a_sleep_lasts_until_its_time_on_either_clock() {
  for (const Kind clock : {Kind::kRealtime, Kind::kMonotonic}) {
    for (const Nanos span : {kMicrosecond, 1500 * kMicrosecond, 30 * kMillisecond}) {
      const Nanos end = now(clock) + span;
      CHECK(!Sleeper().sleep({clock, end}));
      CHECK(now(clock) >= end);
    }
  }
}

void a_wakeup_ends_the_longest_sleep() {
  for (const Kind clock : {Kind::kRealtime, Kind::kMonotonic}) {
    Sleeper sleeper;
    const pthread_t waker = start_thread(
        [](void* argument) {
          sleep_ns(10 * kMillisecond);
          static_cast<Sleeper*>(argument)->wake();
        },
        &sleeper);
    CHECK(sleeper.sleep({clock, INT64_MAX}));
    join_thread(waker);
  }
}

void no_wakeup_is_lost() {
  struct Mailbox {
    Sleeper waker;
    Sleeper sleeper;
  } mailbox;
  const pthread_t waker = start_thread(
      [](void* argument) {
        Mailbox& box = *static_cast<Mailbox*>(argument);
        for (int round = 0; round < kRounds; ++round) {
          CHECK(box.waker.sleep());
          box.sleeper.wake();
        }
      },
      &mailbox);
  for (int round = 0; round < kRounds; ++round) {
    mailbox.waker.wake();
    // Every other wake-up races with a timeout.
    const bool woken = round % 2 != 0 && mailbox.sleeper.sleep({Kind::kRelative, round % 64 * kMicrosecond});
    CHECK(woken || mailbox.sleeper.sleep());
  }
  join_thread(waker);
}

void a_futex_compares_its_word_and_counts_whom_it_wakes() {
  static std::uint32_t word = 1;
  CHECK(futexsleep(&word, 0, {}) == Sleep::kChanged);
  CHECK(futexwakeup(&word, 1) == 0);
  if (parker() != Parker::kFutex) return;
  pthread_t threads[3];
  for (pthread_t& thread : threads) {
    thread = start_thread([](void*) { CHECK(futexsleep(&word, 1, {}) == Sleep::kWoken); }, nullptr);
  }
  unsigned woken = 0;
  AWAIT((woken += futexwakeup(&word, 1)) != 0);
  CHECK(woken == 1);
  AWAIT((woken += futexwakeup(&word, ~0U)) == COUNT_OF(threads));
  join_threads(threads, COUNT_OF(threads));
}

void errors_of_the_caller_are_kept() {
  errno = EDOM;
#ifdef _WIN32
  SetLastError(ERROR_BAD_FORMAT);
#endif
  Sleeper sleeper;
  CHECK(!sleeper.sleep({Kind::kRelative, 2 * kMillisecond}));
  sleeper.wake();
  CHECK(map_forever(SIZE_MAX / 2) == nullptr);
  CHECK(!has_process_barrier() || process_barrier());
  CHECK(environment("LOCK2_NO_SUCH_VARIABLE") == nullptr);
#ifdef _WIN32
  CHECK(GetLastError() == ERROR_BAD_FORMAT);
#endif
  CHECK(errno == EDOM);
}

void the_wall_clock_counts_from_1970() {
  const Nanos before = time(nullptr);
  const Nanos seconds = now(Kind::kRealtime) / kSecond;
  CHECK(seconds >= before - 1 && seconds <= time(nullptr) + 1);
}

// Each reading of the spin clock lies between two of the true one, so losing the CPU only widens the bounds.
void the_spin_clock_keeps_time_within_a_factor_of_four() {
  const Nanos outer_start = now(Kind::kMonotonic);
  const Nanos spin_start = spin_clock();
  const Nanos inner_start = now(Kind::kMonotonic);
  while (now(Kind::kMonotonic) - inner_start < 20 * kMillisecond) procyield(10);
  const Nanos inner = now(Kind::kMonotonic) - inner_start;
  const Nanos spun = spin_clock() - spin_start;
  CHECK(spun > inner / 4 && spun < (now(Kind::kMonotonic) - outer_start) * 4);
}

void threads_have_distinct_identities() {
  std::uintptr_t other = 0;
  join_thread(start_thread([](void* result) { *static_cast<std::uintptr_t*>(result) = thread_self(); }, &other));
  CHECK(other != 0 && thread_self() != 0 && other != thread_self());
#ifndef __linux__
  CHECK(lock2_thread_self() == thread_self());
#endif
}

void mapped_memory_is_zeroed_and_aligned() {
  constexpr std::size_t kBytes = 10'000;
  for (int mapping = 0; mapping < 2; ++mapping) {
    auto* bytes = static_cast<unsigned char*>(map_forever(kBytes));
    CHECK(bytes != nullptr && reinterpret_cast<std::uintptr_t>(bytes) % 4096 == 0);
    for (std::size_t index = 0; index < kBytes; ++index) CHECK(bytes[index]++ == 0);
  }
}

}  // namespace

#define CASE(test)                                                                          \
  {                                                                                         \
#test, [](void**) { watchdog(#test, 2 * PATIENCE), test(); }, nullptr, nullptr, nullptr \
  }

int main() {
  const CMUnitTest tests[] = {
      CASE(an_early_wakeup_is_kept_and_consumed_once),
      CASE(a_sleep_lasts_until_its_time_on_either_clock),
      CASE(a_wakeup_ends_the_longest_sleep),
      CASE(no_wakeup_is_lost),
      CASE(a_futex_compares_its_word_and_counts_whom_it_wakes),
      CASE(errors_of_the_caller_are_kept),
      CASE(the_wall_clock_counts_from_1970),
      CASE(the_spin_clock_keeps_time_within_a_factor_of_four),
      CASE(threads_have_distinct_identities),
      CASE(mapped_memory_is_zeroed_and_aligned),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
