// Every timed call, with every kind of clock and duration. Built so that an overflow traps.
#include <atomic>
#include <cmath>

#include "cases.hpp"

namespace {

using namespace std::chrono;
using lock2::detail::saturate;

// A game's clock: it stands still until it is moved, counts in 100 ns from the year 1, and so overflows nanoseconds.
struct GameClock {
  using duration = std::chrono::duration<std::int64_t, std::ratio<1, 10'000'000>>;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::time_point<GameClock>;
  [[maybe_unused]] static constexpr bool is_steady = false;

  static time_point now() { return time_point(duration(ticks.load())); }
  static inline std::atomic<rep> ticks = 638'000'000'000'000'000;
};

// Seconds as a double, before its epoch.
struct FloatClock {
  using duration = std::chrono::duration<double>;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::time_point<FloatClock>;
  [[maybe_unused]] static constexpr bool is_steady = true;

  static time_point now() { return time_point(duration(steady_clock::now().time_since_epoch()) - hours(100'000)); }
};

// Holds one lock of each kind on a thread of its own, until `release` or its end.
class Held {
 public:
  Held() { event_wait(&locked_); }
  ~Held() {
    release();
    holder_.join();
  }

  void release() { event_set(&release_); }

  // Waits at each lock in turn with `limit`, a duration or a time point, and returns how many it got.
  template <class Limit>
  int taken_within(const Limit& limit) {
    int taken = std::unique_lock(timed_, limit).owns_lock();
    taken += std::unique_lock(recursive_, limit).owns_lock();
    taken += std::unique_lock(shared_, limit).owns_lock();
    return taken + std::shared_lock(shared_, limit).owns_lock();
  }

 private:
  lock2::timed_mutex timed_;
  lock2::recursive_timed_mutex recursive_;
  lock2::shared_timed_mutex shared_;
  event_t locked_{};
  event_t release_{};
  std::thread holder_{[this] {
    const lock2::scoped_lock all(timed_, recursive_, shared_);
    event_set(&locked_);
    event_wait(&release_);
    sleep_ns(2 * MILLISECOND);
  }};
};

template <class Rep, class Period, class Predicate>
bool wait(lock2::condition_variable& cond, std::unique_lock<lock2::mutex>& held, duration<Rep, Period> timeout,
          Predicate ready) {
  return cond.wait_for(held, timeout, ready);
}

template <class Clock, class Duration, class Predicate>
bool wait(lock2::condition_variable& cond, std::unique_lock<lock2::mutex>& held, time_point<Clock, Duration> time,
          Predicate ready) {
  return cond.wait_until(held, time, ready);
}

template <class Limit>
bool condition_times_out(Limit limit) {
  lock2::mutex mutex;
  lock2::condition_variable cond;
  std::unique_lock held(mutex);
  return !wait(cond, held, limit, [] { return false; });
}

template <class Limit>
bool times_out(Limit limit) {
  return Held().taken_within(limit) == 0 && condition_times_out(limit);
}

// Whether the waits outlast a holder and a notifier, asleep and not polling.
template <class Limit>
bool never_times_out(Limit limit) {
  Held locks;
  locks.release();
  if (locks.taken_within(limit) != 4) return false;

  lock2::mutex mutex;
  lock2::condition_variable cond;
  bool ready = false;
  int looks = 0;
  std::unique_lock held(mutex);
  std::thread notifier([&] {
    sleep_ns(2 * MILLISECOND);
    const std::lock_guard also(mutex);
    ready = true;
    cond.notify_one();
  });
  const bool notified = wait(cond, held, limit, [&] { return ++looks, ready; });
  held.unlock();
  notifier.join();
  return notified && looks == 2;
}

TEST(the_longest_durations_mean_never) {
  assert_true(never_times_out(nanoseconds::max()));
  assert_true(never_times_out(hours::max()));
  assert_true(never_times_out(duration<std::uint64_t, std::milli>::max()));
  assert_true(never_times_out(duration<float>(INFINITY)));
}

TEST(the_latest_times_mean_never) {
  assert_true(never_times_out(steady_clock::time_point::max()));
  assert_true(never_times_out(system_clock::time_point::max()));
  assert_true(never_times_out(time_point<system_clock, hours>::max()));
  assert_true(never_times_out(GameClock::time_point::max()));
  assert_true(never_times_out(FloatClock::time_point::max()));
}

TEST(the_past_and_nan_time_out_at_once) {
  assert_true(times_out(nanoseconds::min()));
  assert_true(times_out(hours::min()));
  assert_true(times_out(duration<float>(NAN)));
  assert_true(times_out(steady_clock::time_point::min()));
  assert_true(times_out(time_point<system_clock, hours>::min()));
  assert_true(times_out(GameClock::now()));
  assert_true(times_out(FloatClock::time_point(FloatClock::duration(NAN))));
}

TEST(a_free_lock_is_taken_whatever_the_limit) {
  lock2::timed_mutex mutex;
  assert_true(std::unique_lock(mutex, hours::min()).owns_lock());
  assert_true(std::unique_lock(mutex, system_clock::time_point::min()).owns_lock());
}

template <class Clock>
bool ends_no_sooner_than_its_time() {
  Held locks;
  auto time = Clock::now() + 3ms;
  if (locks.taken_within(time) != 0 || Clock::now() < time) return false;
  time = Clock::now() + 3ms;
  return condition_times_out(time) && Clock::now() >= time;
}

TEST(no_wait_ends_early) {
  assert_true(ends_no_sooner_than_its_time<steady_clock>());
  assert_true(ends_no_sooner_than_its_time<system_clock>());
  assert_true(ends_no_sooner_than_its_time<FloatClock>());
  const auto start = steady_clock::now();
  assert_true(times_out(duration<float>(0.002F)));
  assert_true(steady_clock::now() - start >= 5 * 2ms);
}

TEST(a_wait_on_a_paused_clock_lasts_until_that_clock_gets_there) {
  Held locks;
  const auto time = GameClock::now() + 1ms;
  std::atomic<int> ended = 0;
  std::thread locker([&] { ended += locks.taken_within(time) == 0; });
  std::thread waiter([&] { ended += condition_times_out(time); });
  sleep_ns(20 * MILLISECOND);
  CHECK(ended == 0);
  GameClock::ticks += 10'000;
  locker.join();
  waiter.join();
  assert_int_equal(ended, 2);
}

TEST(a_timed_out_wait_returns_the_predicates_last_word) {
  lock2::mutex mutex;
  lock2::condition_variable cond;
  std::unique_lock held(mutex);
  int looks = 0;
  assert_true(cond.wait_for(held, 0s, [&] { return ++looks == 2; }));
  assert_true(cond.wait_until(held, system_clock::now()) == std::cv_status::timeout);
}

TEST(conversions_round_up_exactly) {
  uint64_t seed = 1;
  for (int round = 0; round < 10'000; ++round) {
    const auto count = (std::int64_t{random_below(&seed, 1U << 31)} - (1 << 30)) * (1 << random_below(&seed, 12));
    const duration<std::int64_t, std::ratio<1, 44'100>> samples(count / 16);
    const duration<std::int64_t, std::pico> fine(count);
    assert_int_equal(saturate<nanoseconds>(samples).count(),
                     (samples.count() * 10'000'000 + (samples.count() > 0 ? 440 : 0)) / 441);
    assert_int_equal(saturate<nanoseconds>(fine).count(), ceil<nanoseconds>(fine).count());
    assert_int_equal(saturate<nanoseconds>(microseconds(count)).count(), count * 1000);
  }
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      CPP_CASE(the_longest_durations_mean_never),
      CPP_CASE(the_latest_times_mean_never),
      CPP_CASE(the_past_and_nan_time_out_at_once),
      CPP_CASE(a_free_lock_is_taken_whatever_the_limit),
      CPP_CASE(no_wait_ends_early),
      CPP_CASE(a_wait_on_a_paused_clock_lasts_until_that_clock_gets_there),
      CPP_CASE(a_timed_out_wait_returns_the_predicates_last_word),
      CPP_CASE(conversions_round_up_exactly),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
