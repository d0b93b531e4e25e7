#include "common.hpp"

namespace {

int drain(lock2_semaphore_t* semaphore) {
  int permits = 0;
  while (lock2_semaphore_try_acquire(semaphore)) ++permits;
  return permits;
}

TEST(it_gives_out_what_it_was_given) {
  lock2_semaphore_t zeroed{};
  assert_int_equal(drain(&zeroed), 0);
  assert_int_equal(lock2_semaphore_release(&zeroed, 0), 0);
  assert_int_equal(drain(&zeroed), 0);
  lock2_semaphore_release(&zeroed, 3);
  lock2_semaphore_release(&zeroed, 1);
  assert_int_equal(drain(&zeroed), 4);

  static lock2::counting_semaphore<7> five(5);
  static_assert(five.max() == 7 && lock2::binary_semaphore::max() == 1);
  assert_int_equal(drain(five.native_handle()), 5);
}

TEST(it_holds_up_to_its_maximum) {
  lock2_semaphore_t semaphore = LOCK2_SEMAPHORE_INIT(LOCK2_SEMAPHORE_MAX - 1);
  assert_int_equal(lock2_semaphore_release(&semaphore, 2), EOVERFLOW);
  assert_int_equal(lock2_semaphore_release(&semaphore, UINT32_MAX), EOVERFLOW);
  assert_int_equal(lock2_semaphore_release(&semaphore, 1), 0);
  assert_int_equal(lock2_semaphore_release(&semaphore, 1), EOVERFLOW);
  assert_true(lock2_semaphore_try_acquire(&semaphore));
  assert_int_equal(lock2_semaphore_release(&semaphore, 1), 0);
}

TEST(waits_keep_to_their_deadlines) {
  lock2::binary_semaphore semaphore(0);
  check_deadlines([&](lock2_clock_t clock, const timespec* deadline) {
    return lock2_semaphore_acquire_until(semaphore.native_handle(), clock, deadline);
  });
  assert_false(semaphore.try_acquire_for(1ms));
  semaphore.release();
  assert_true(semaphore.try_acquire_until(std::chrono::steady_clock::time_point::min()));
}

TEST(every_permit_reaches_a_sleeper_that_has_no_timer) {
  for (const int batch : {1, 2, 6}) {
    lock2::counting_semaphore<> semaphore(0);
    Crowd sleepers;
    for (int index = 0; index < 6; ++index) sleepers.start_asleep([&] { semaphore.acquire(); });
    await_naps_over();
    for (int given = 0; given < 6; given += batch) semaphore.release(batch);
    sleepers.join();
    assert_false(semaphore.try_acquire());
  }
}

// A worker that has taken its job sleeps once more. Any other thread that woke would do so too.
TEST(a_release_wakes_one_thread_of_an_idle_pool) {
  constexpr int kWorkers = 8;
  constexpr int kJobs = 10;
  lock2::counting_semaphore<> jobs(0);
  std::atomic<int> taken{0};
  Crowd pool;
  for (int index = 0; index < kWorkers; ++index) {
    pool.start_asleep([&] {
      do jobs.acquire();
      while (++taken <= kJobs);
    });
  }
  await_naps_over();
  const uint64_t before = lock2_counters_get().parks;
  for (int job = 1; job <= kJobs; ++job) {
    jobs.release();
    AWAIT(taken == job);
    await_naps_over();
  }
  const uint64_t parks = lock2_counters_get().parks - before;
  jobs.release(kWorkers);
  pool.join();
  assert_int_equal(parks, kJobs);
}

TEST(no_more_threads_pass_than_there_are_permits) {
  lock2::counting_semaphore<> semaphore(3);
  std::atomic<int> inside{0};
  on_threads(9, [&](int index) {
    Fiber fiber;
    for (int round = 0; round < 3000; ++round) {
      const timespec soon = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 30 * MICROSECOND);
      if (lock2_semaphore_acquire_with(semaphore.native_handle(), index % 3 == 0 ? fiber.waiter() : nullptr,
                                       LOCK2_CLOCK_MONOTONIC, index % 4 == 0 ? &soon : nullptr) != 0) {
        continue;
      }
      CHECK(++inside <= 3);
      if (round % 32 == 0) sleep_ns(MICROSECOND);
      --inside;
      semaphore.release();
    }
  });
  assert_int_equal(drain(semaphore.native_handle()), 3);
}

TEST(a_thread_that_keeps_retaking_the_permit_does_not_starve_a_sleeper) {
  lock2::binary_semaphore semaphore(0);
  std::atomic<bool> served{false};
  Crowd sleeper;
  sleeper.start_asleep([&] {
    semaphore.acquire();
    served = true;
    semaphore.release();
  });
  while (!served) {
    semaphore.release();
    semaphore.acquire();
    sleep_ns(50 * MICROSECOND);
  }
}

TEST(a_fiber_waits_through_its_waiter_and_the_profiler_sees_it) {
  lock2_semaphore_t semaphore{};
  const Events events(&semaphore);
  Fiber fiber;
  Crowd crowd;
  crowd.start([&] { lock2_semaphore_acquire_with(&semaphore, fiber.waiter(), LOCK2_CLOCK_MONOTONIC, nullptr); });
  AWAIT(fiber.suspensions != 0);
  lock2_semaphore_release(&semaphore, 1);
  crowd.join();
  assert_true(events.begun == 1 && events.acquired == 1 && events.released == 1);
}

TEST(the_taker_may_free_it_at_once) {
  using Semaphore = lock2::binary_semaphore;
  check_early_free<Semaphore>([](void* memory) { return new (memory) Semaphore(0); },
                              [](Semaphore& semaphore) { semaphore.release(); },
                              [](Semaphore& semaphore) { semaphore.acquire(); });
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      CPP_CASE(it_gives_out_what_it_was_given),
      CPP_CASE(it_holds_up_to_its_maximum),
      CPP_CASE(waits_keep_to_their_deadlines),
      CPP_CASE(every_permit_reaches_a_sleeper_that_has_no_timer),
      CPP_CASE(a_release_wakes_one_thread_of_an_idle_pool),
      CPP_CASE(no_more_threads_pass_than_there_are_permits),
      CPP_CASE(a_thread_that_keeps_retaking_the_permit_does_not_starve_a_sleeper),
      CPP_CASE(a_fiber_waits_through_its_waiter_and_the_profiler_sees_it),
      CPP_CASE(the_taker_may_free_it_at_once),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
