#include <deque>
#include <functional>
#include <optional>

#include "common.hpp"

namespace {

// It starts at once, and the test owns its frame.
struct Task {
  struct promise_type {
    Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
    static std::suspend_never initial_suspend() { return {}; }
    static std::suspend_always final_suspend() noexcept { return {}; }
    static void return_void() {}
    static void unhandled_exception() { CHECK(false); }
  };

  explicit Task(std::coroutine_handle<> own) : handle(own) {}
  Task(Task&& other) noexcept : handle(std::exchange(other.handle, nullptr)) {}
  ~Task() {
    if (handle) handle.destroy();
  }

  std::coroutine_handle<> handle;
};

// Runs tasks only when it is told to.
class Scheduler {
 public:
  void post(std::function<void()> task) {
    const std::lock_guard held(mutex_);
    tasks_.push_back(std::move(task));
  }

  void post_after(std::chrono::nanoseconds delay, std::function<void()> task) {
    timers.emplace_back(delay, std::move(task));
  }

  bool run_one() {
    std::unique_lock held(mutex_);
    if (tasks_.empty()) return false;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    held.unlock();
    task();
    return true;
  }

  void run_all() {
    while (run_one()) {
    }
  }

  void run_until_zero(const std::atomic<int>& unfinished) {
    while (unfinished != 0) {
      if (!run_one()) std::this_thread::yield();
    }
  }

  auto yield() {
    struct Yield : std::suspend_always {
      void await_suspend(std::coroutine_handle<> coroutine) const { self->post(coroutine); }
      Scheduler* self;
    };
    return Yield{{}, this};
  }

  std::vector<std::pair<std::chrono::nanoseconds, std::function<void()>>> timers;

 private:
  std::mutex mutex_;
  std::deque<std::function<void()>> tasks_;
};

Task log_under_lock(lock2::mutex& mutex, Scheduler& scheduler, std::string& log, char name) {
  const auto held = co_await lock2::async_lock(mutex, scheduler);
  CHECK(held.owns_lock());
  log += name;
}

Task log_permit(lock2::counting_semaphore<>& semaphore, Scheduler& scheduler, std::string& log, char name) {
  co_await lock2::async_acquire(semaphore, scheduler);
  log += name;
}

TEST(a_coroutine_goes_on_in_its_scheduler_and_not_in_the_unlock) {
  lock2::mutex mutex;
  Scheduler scheduler;
  std::string log;
  const Task at_once = log_under_lock(mutex, scheduler, log, 'a');
  mutex.lock();
  const Task tasks[] = {log_under_lock(mutex, scheduler, log, 'b'), log_under_lock(mutex, scheduler, log, 'c'),
                        log_under_lock(mutex, scheduler, log, 'd')};
  assert_false(scheduler.run_one());
  mutex.unlock();
  assert_true(log == "a");
  scheduler.run_all();
  assert_true(log == "abcd");
}

// Each of these holds the lock across a suspension, and takes it again at once, until the other has had it.
Task hog_mutex(lock2::mutex& mutex, Scheduler& scheduler, const std::string& log) {
  for (const int64_t limit = now_ns() + PATIENCE; log.empty();) {
    CHECK(now_ns() < limit);
    const auto held = co_await lock2::async_lock(mutex, scheduler);
    co_await scheduler.yield();
  }
}

Task hog_permit(lock2::counting_semaphore<>& semaphore, Scheduler& scheduler, const std::string& log) {
  for (const int64_t limit = now_ns() + PATIENCE; log.empty(); semaphore.release()) {
    CHECK(now_ns() < limit);
    co_await lock2::async_acquire(semaphore, scheduler);
    co_await scheduler.yield();
  }
}

TEST(a_coroutine_that_locks_in_a_loop_does_not_starve_another) {
  lock2::mutex mutex;
  lock2::counting_semaphore<> semaphore(1);
  Scheduler scheduler;
  std::string logs[2];
  const Task tasks[] = {hog_mutex(mutex, scheduler, logs[0]), log_under_lock(mutex, scheduler, logs[0], 'a'),
                        hog_permit(semaphore, scheduler, logs[1]), log_permit(semaphore, scheduler, logs[1], 'b')};
  scheduler.run_all();
  assert_true(logs[0] == "a" && logs[1] == "b");
}

TEST(each_permit_resumes_one_coroutine) {
  lock2::counting_semaphore<> semaphore(1);
  Scheduler scheduler;
  std::string log;
  std::vector<Task> tasks;
  for (char name = 'a'; name <= 'h'; ++name) tasks.push_back(log_permit(semaphore, scheduler, log, name));
  for (int permit = 0; permit < 5; ++permit) semaphore.release();
  scheduler.run_all();
  assert_int_equal(log.size(), 6);
  semaphore.release(3);
  scheduler.run_all();
  assert_int_equal(log.size(), 8);
  assert_true(semaphore.try_acquire() && !semaphore.try_acquire());
}

Task try_both(lock2::mutex& mutex, lock2::binary_semaphore& semaphore, Scheduler& scheduler, std::string& log,
              std::chrono::seconds timeout) {
  const auto held = co_await lock2::async_lock_for(mutex, scheduler, timeout);
  log += held ? 'M' : 'm';
  const bool acquired = co_await lock2::async_acquire_for(semaphore, scheduler, timeout);
  log += acquired ? 'S' : 's';
}

TEST(a_timed_wait_ends_at_its_timer_and_a_late_timer_does_nothing) {
  lock2::mutex mutex;
  lock2::binary_semaphore semaphore(0);
  Scheduler scheduler;
  std::string log;
  mutex.lock();
  (void)try_both(mutex, semaphore, scheduler, log, 0s);
  assert_true(log == "ms" && scheduler.timers.empty());
  {
    const Task task = try_both(mutex, semaphore, scheduler, log, 3s);
    assert_true(scheduler.timers.at(0).first == 3s);
    scheduler.timers.at(0).second();
    scheduler.run_all();
    semaphore.release();
    scheduler.run_all();
    assert_true(log == "msmS");
  }
  scheduler.timers.at(1).second();
  assert_false(scheduler.run_one());
  mutex.unlock();
}

TEST(a_destroyed_coroutine_leaves_the_line) {
  lock2::mutex mutex;
  lock2::counting_semaphore<> semaphore(0);
  Scheduler scheduler;
  std::string log;
  mutex.lock();
  (void)log_under_lock(mutex, scheduler, log, 'a');
  (void)log_permit(semaphore, scheduler, log, 'b');
  mutex.unlock();
  semaphore.release();
  assert_false(scheduler.run_one());
  assert_true(log.empty() && semaphore.try_acquire());
}

TEST(a_coroutine_destroyed_after_its_wake_up_passes_it_on) {
  lock2::mutex mutex;
  lock2::counting_semaphore<> semaphore(0);
  Scheduler scheduler;
  std::string log;
  mutex.lock();
  std::optional<Task> doomed_locker = log_under_lock(mutex, scheduler, log, 'a');
  std::optional<Task> doomed_taker = log_permit(semaphore, scheduler, log, 'b');
  const Task next[] = {log_under_lock(mutex, scheduler, log, 'c'), log_permit(semaphore, scheduler, log, 'd')};
  mutex.unlock();
  semaphore.release();
  doomed_locker.reset();
  doomed_taker.reset();
  scheduler.run_all();
  assert_string_equal(log.c_str(), "cd");
  assert_false(semaphore.try_acquire());
}

TEST(a_coroutine_may_be_destroyed_while_another_thread_wakes_it) {
  constexpr int kRounds = 2000;
  lock2::counting_semaphore<> semaphore(0);
  lock2::binary_semaphore go(0);
  const Crowd releaser(1, [&](int) {
    for (int round = 0; round < kRounds; ++round) {
      go.acquire();
      semaphore.release();
    }
  });
  for (int round = 0; round < kRounds; ++round) {
    const auto scheduler = std::make_unique<Scheduler>();
    std::string log;
    {
      const Task doomed = log_permit(semaphore, *scheduler, log, 'a');
      go.release();
      for (const int64_t start = now_ns(); now_ns() < start + int64_t{round} * 2;) {
      }
    }
    if (round % 2 == 0) scheduler->run_all();
    CHECK(log.empty() && semaphore.try_acquire_for(60s));
  }
}

template <class AnyScheduler, class Duration>
Task log_within(lock2::mutex& mutex, AnyScheduler& scheduler, std::string& log, Duration timeout) {
  const auto held = co_await lock2::async_lock_for(mutex, scheduler, timeout);
  log += held ? 'M' : 'm';
}

TEST(a_timeout_too_long_to_add_to_the_time_never_comes) {
  lock2::mutex mutex;
  Scheduler scheduler;
  std::string log;
  mutex.lock();
  const Task tasks[] = {log_within(mutex, scheduler, log, std::chrono::hours::max()),
                        log_within(mutex, scheduler, log, std::chrono::nanoseconds::max() - 1s),
                        log_within(mutex, scheduler, log, std::chrono::duration<double>::max())};
  assert_true(scheduler.timers.empty());
  mutex.unlock();
  scheduler.run_all();
  assert_string_equal(log.c_str(), "MMM");
}

struct CancellingScheduler : Scheduler {
  struct Timer {
    void cancel() const { ++*cancellations; }
    int* cancellations;
  };

  Timer post_after(std::chrono::nanoseconds delay, std::function<void()> task) {
    Scheduler::post_after(delay, std::move(task));
    return {&cancellations};
  }

  int cancellations = 0;
};

TEST(a_finished_or_destroyed_wait_cancels_its_timer_once) {
  lock2::mutex mutex;
  CancellingScheduler scheduler;
  std::string log;
  const Task at_once = log_within(mutex, scheduler, log, 1h);
  mutex.lock();
  const Task waiting = log_within(mutex, scheduler, log, 1h);
  assert_int_equal(scheduler.cancellations, 0);
  (void)log_within(mutex, scheduler, log, 1h);
  assert_int_equal(scheduler.cancellations, 1);
  mutex.unlock();
  scheduler.run_all();
  assert_string_equal(log.c_str(), "MM");
  assert_int_equal(scheduler.timers.size(), 2);
  assert_int_equal(scheduler.cancellations, 2);
}

// Work that grew with the square of this many would outlast the watchdog. ThreadSanitizer is too slow for them.
#ifdef LOCK2_THREAD_SANITIZER
constexpr int kMultitude = 3'000;
#else
constexpr int kMultitude = 100'000;
#endif

// Notes its number, or the negative of it if it times out.
template <class Wait>
Task queue_up(Wait wait, int number, std::vector<int>& order) {
  const auto result = co_await wait();
  order.push_back(result ? number : -number);
}

// Every third is destroyed and every third times out, each from the end of the line. `open` lets in the rest.
template <class Wait, class Open>
void check_a_multitude(Scheduler& scheduler, Wait wait, Open open) {
  watchdog("the work grows faster than the number of waiters", PATIENCE);
  std::vector<int> order;
  std::vector<int> expected;
  std::vector<std::optional<Task>> tasks(kMultitude);
  for (int number = 0; number < kMultitude; ++number) tasks[number].emplace(queue_up(wait, number, order));
  for (int number = kMultitude - 1; number >= 0; --number) {
    if (number % 3 == 1) tasks[number].reset();
    if (number % 3 != 2) continue;
    scheduler.timers[number].second();
    expected.push_back(-number);
  }
  scheduler.run_all();
  for (int number = 0; number < kMultitude; number += 3) {
    open(number);
    scheduler.run_all();
    expected.push_back(number);
  }
  assert_true(order == expected);
}

TEST(a_multitude_at_a_mutex_keeps_its_order_as_some_leave) {
  lock2::mutex mutex;
  Scheduler scheduler;
  mutex.lock();
  check_a_multitude(
      scheduler, [&] { return lock2::async_lock_for(mutex, scheduler, 1h); },
      [&](int number) LOCK2_UNCHECKED {
        if (number == 0) mutex.unlock();
      });
}

TEST(a_multitude_at_a_semaphore_keeps_its_order_as_some_leave) {
  lock2::counting_semaphore<> semaphore(0);
  Scheduler scheduler;
  check_a_multitude(
      scheduler, [&] { return lock2::async_acquire_for(semaphore, scheduler, 1h); }, [&](int) { semaphore.release(); });
}

// Adds 200 to `total`, under the lock that `co_await lock()` gives.
template <class Lock>
Task count_up(Lock lock, Scheduler& scheduler, int& total, std::atomic<int>& unfinished) {
  for (int round = 0; round < 200;) {
    const auto held = co_await lock();
    if (!held) continue;
    const int seen = total;
    if (round++ % 2 == 0) co_await scheduler.yield();
    total = seen + 1;
  }
  --unfinished;
}

TEST(coroutines_on_several_threads_share_a_mutex_with_a_thread) {
  lock2::mutex mutex;
  Scheduler scheduler;
  int total = 0;
  std::atomic<int> unfinished{10};
  std::vector<Task> tasks;
  tasks.reserve(10);
  const auto lock = [&] { return lock2::async_lock(mutex, scheduler); };
  for (int index = 0; index < 10; ++index) tasks.push_back(count_up(lock, scheduler, total, unfinished));
  on_threads(3, [&](int index) {
    for (int round = 0; index == 0 && round < 200; ++round) mutex.run([&] { ++total; });
    scheduler.run_until_zero(unfinished);
  });
  assert_int_equal(total, 11 * 200);
}

// Its timers fire as soon as they can, so that they race the wake-ups.
struct HastyScheduler : Scheduler {
  void post_after(std::chrono::nanoseconds /*delay*/, std::function<void()> task) { post(std::move(task)); }
};

TEST(timers_on_other_threads_race_the_wake_ups) {
  lock2::mutex mutex;
  HastyScheduler scheduler;
  int total = 0;
  std::atomic<int> unfinished{3};
  const auto lock = [&] { return lock2::async_lock_for(mutex, scheduler, 1ms); };
  const auto start = [&] { return count_up(lock, scheduler, total, unfinished); };
  const Task tasks[] = {start(), start(), start()};
  on_threads(3, [&](int) { scheduler.run_until_zero(unfinished); });
  assert_int_equal(total, 3 * 200);
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      CPP_CASE(a_coroutine_goes_on_in_its_scheduler_and_not_in_the_unlock),
      CPP_CASE(a_coroutine_that_locks_in_a_loop_does_not_starve_another),
      CPP_CASE(each_permit_resumes_one_coroutine),
      CPP_CASE(a_timed_wait_ends_at_its_timer_and_a_late_timer_does_nothing),
      CPP_CASE(a_destroyed_coroutine_leaves_the_line),
      CPP_CASE(a_coroutine_destroyed_after_its_wake_up_passes_it_on),
      CPP_CASE(a_coroutine_may_be_destroyed_while_another_thread_wakes_it),
      CPP_CASE(a_timeout_too_long_to_add_to_the_time_never_comes),
      CPP_CASE(a_finished_or_destroyed_wait_cancels_its_timer_once),
      CPP_CASE(a_multitude_at_a_mutex_keeps_its_order_as_some_leave),
      CPP_CASE(a_multitude_at_a_semaphore_keeps_its_order_as_some_leave),
      CPP_CASE(coroutines_on_several_threads_share_a_mutex_with_a_thread),
      CPP_CASE(timers_on_other_threads_race_the_wake_ups),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
