// Waiting on a std::atomic. tests/unit/portable/wait.c covers the C calls beneath.
#include <limits>

#include "common.hpp"

namespace {

template <class T>
void check_wait_for_change(T old, T changed) {
  std::atomic<T> object{old};
  std::atomic<int> woken{0};
  Crowd crowd;
  crowd.start_asleep([&] { lock2::atomic_wait(&object, old), ++woken; });
  crowd.start_asleep([&] { lock2::atomic_wait_explicit(&object, old, std::memory_order_acquire), ++woken; });
  crowd.start_asleep([&] { woken += lock2::atomic_wait_for(&object, old, std::chrono::hours::max()) ? 1 : 0; });
  lock2::atomic_notify_all(&object);
  await_naps_over();
  CHECK(woken == 0);
  object = changed;
  lock2::atomic_notify_one(&object);
  AWAIT(woken != 0);
  lock2::atomic_notify_all(&object);
  crowd.join();
  assert_int_equal(woken, 3);
}

TEST(a_wait_ends_when_the_bits_change_and_not_before) {
  enum class Stage { kLoading, kReady };
  check_wait_for_change(-1, 7);
  check_wait_for_change(Stage::kLoading, Stage::kReady);
  check_wait_for_change(0.0F, -0.0F);
  check_wait_for_change(std::numeric_limits<float>::quiet_NaN(), 1.0F);
}

TEST(waits_keep_to_their_deadlines) {
  const uint32_t word = 0;
  Fiber fiber;
  for (const lock2_waiter_t* waiter : {fiber.waiter(), static_cast<const lock2_waiter_t*>(nullptr)}) {
    check_deadlines(
        [&](lock2_clock_t clock, const timespec* time) { return lock2_wait(&word, 0, waiter, clock, time); });
  }

  const std::atomic<unsigned> object{1};
  const int64_t start = now_ns();
  assert_false(lock2::atomic_wait_for(&object, 1, 3ms));
  assert_true(now_ns() - start >= 3 * MILLISECOND);
  const auto soon = std::chrono::system_clock::now() + 3ms;
  assert_false(lock2::atomic_wait_until(&object, 1, soon));
  assert_true(std::chrono::system_clock::now() >= soon);
  assert_true(lock2::atomic_wait_until(&object, 0, std::chrono::steady_clock::time_point::min()));
}

TEST(the_waiter_may_free_it_at_once) {
  using Flag = std::atomic<int>;
  check_early_free<Flag>([](void* memory) { return new (memory) Flag(0); },
                         [](Flag& flag) { flag = 1, lock2::atomic_notify_all(&flag); },
                         [](Flag& flag) { lock2::atomic_wait(&flag, 0); });
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      CPP_CASE(a_wait_ends_when_the_bits_change_and_not_before),
      CPP_CASE(waits_keep_to_their_deadlines),
      CPP_CASE(the_waiter_may_free_it_at_once),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
