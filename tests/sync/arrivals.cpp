// The latch, the barrier and the wait group.
#include "common.hpp"

namespace {

TEST(a_latch_opens_at_zero_and_stays_open) {
  lock2_latch_t zeroed{};
  lock2_latch_wait(&zeroed);

  lock2::latch latch(3);
  std::atomic<int> passed{0};
  Crowd crowd;
  for (int index = 0; index < 3; ++index) crowd.start_asleep([&] { latch.wait(), ++passed; });
  latch.count_down(2);
  assert_false(latch.try_wait() || latch.wait_for(2ms));
  assert_int_equal(passed, 0);
  latch.arrive_and_wait();
  crowd.join();
  latch.count_down(0);
  assert_true(latch.try_wait());
}

TEST(a_wait_ends_even_if_the_group_is_used_again_at_once) {
  lock2::wait_group group;
  group.add(2);
  Crowd crowd;
  crowd.start_asleep([&] { group.wait(); });
  group.add(-2);
  group.add();
  crowd.join();
  assert_false(group.try_wait());
}

TEST(a_wait_group_shows_what_its_tasks_did) {
  lock2::wait_group group;
  for (int round = 1; round <= 100; ++round) {
    int results[4] = {};
    group.add(4);
    const Crowd tasks(4, [&](int index) { results[index] = round, group.done(); });
    group.wait();
    for (const int result : results) assert_int_equal(result, round);
  }
}

TEST(waits_keep_to_their_deadlines) {
  lock2_latch_t latch = LOCK2_LATCH_INIT(1);
  check_deadlines(
      [&](lock2_clock_t clock, const timespec* time) { return lock2_latch_wait_until(&latch, clock, time); });

  lock2::barrier barrier(2);
  const auto arrival = barrier.arrive();
  check_deadlines([&](lock2_clock_t clock, const timespec* time) {
    return lock2_barrier_wait_until(barrier.native_handle(), arrival, clock, time);
  });
  assert_false(barrier.wait_for(arrival, 1ms));
  barrier.arrive_and_wait();
  assert_true(barrier.wait_for(arrival, 0s));
}

TEST(the_completion_runs_once_between_the_phases_as_threads_drop_out) {
  constexpr int kThreads = 6;
  constexpr int kRoundsEach = 400;
  int progress[kThreads] = {};
  int phases = 0;
  lock2::barrier barrier(kThreads, [&]() noexcept {
    ++phases;
    for (int index = 0; index < kThreads; ++index)
      CHECK(progress[index] == std::min(phases, (index + 1) * kRoundsEach));
  });
  on_threads(kThreads, [&](int index) {
    while (++progress[index] < (index + 1) * kRoundsEach) {
      if (progress[index] % 97 == index) sleep_ns(100 * MICROSECOND);
      barrier.arrive_and_wait();
      CHECK(phases == progress[index]);
    }
    barrier.arrive_and_drop();
  });
  assert_int_equal(phases, kThreads * kRoundsEach);
}

TEST(one_caller_in_each_phase_is_told_that_it_was_last) {
  lock2_barrier_t barrier = LOCK2_BARRIER_INIT(4);
  std::atomic<int> lasts{0};
  on_threads(4, [&](int) {
    for (int round = 0; round < 500; ++round) lasts += lock2_barrier_arrive_and_wait(&barrier) ? 1 : 0;
  });
  assert_int_equal(lasts, 500);
}

TEST(fibers_wait_through_their_waiters_and_the_profiler_sees_it) {
  lock2_barrier_t barrier = LOCK2_BARRIER_INIT(3);
  lock2_latch_t latch = LOCK2_LATCH_INIT(1);
  const Events events(&barrier);
  Fiber fiber;
  Crowd crowd(1, [&](int) {
    const lock2_arrival_t arrival = lock2_barrier_arrive(&barrier, 2, nullptr, nullptr);
    CHECK(lock2_barrier_wait_with(&barrier, arrival, fiber.waiter(), LOCK2_CLOCK_MONOTONIC, nullptr) == 0);
    CHECK(lock2_latch_wait_with(&latch, fiber.waiter(), LOCK2_CLOCK_MONOTONIC, nullptr) == 0);
  });
  AWAIT(fiber.suspensions == 1);
  assert_true(lock2_barrier_arrive_and_wait(&barrier));
  AWAIT(fiber.suspensions == 2);
  lock2_latch_count_down(&latch, 1);
  crowd.join();
  assert_true(events.begun == 1 && events.acquired == 1 && events.released == 1);
}

TEST(the_waiter_may_free_them_at_once) {
  using Barrier = lock2::barrier<>;
  check_early_free<lock2::latch>([](void* memory) { return new (memory) lock2::latch(1); },
                                 [](lock2::latch& latch) { latch.count_down(); },
                                 [](lock2::latch& latch) { latch.wait(); });
  check_early_free<Barrier>([](void* memory) { return new (memory) Barrier(2); },
                            [](Barrier& barrier) { (void)barrier.arrive(); },
                            [](Barrier& barrier) { barrier.arrive_and_wait(); });
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      CPP_CASE(a_latch_opens_at_zero_and_stays_open),
      CPP_CASE(a_wait_ends_even_if_the_group_is_used_again_at_once),
      CPP_CASE(a_wait_group_shows_what_its_tasks_did),
      CPP_CASE(waits_keep_to_their_deadlines),
      CPP_CASE(the_completion_runs_once_between_the_phases_as_threads_drop_out),
      CPP_CASE(one_caller_in_each_phase_is_told_that_it_was_last),
      CPP_CASE(fibers_wait_through_their_waiters_and_the_profiler_sees_it),
      CPP_CASE(the_waiter_may_free_them_at_once),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
