#include "suite.h"

/* `a`, `b` and `c` differ, in their high bits too. The neighbours show an access of the wrong size. */
#define CHECK_EXCHANGES(suffix, T, a, b, c)                                                          \
  do {                                                                                               \
    LOCK2_ALIGNED(8) T cells[3] = {c, a, c};                                                         \
    CHECK(lock2_atomic_load_##suffix(&cells[1]) == (a));                                             \
    lock2_atomic_store_##suffix(&cells[1], b);                                                       \
    CHECK(lock2_atomic_swap_##suffix(&cells[1], a) == (b));                                          \
    CHECK(!lock2_atomic_cas_##suffix(&cells[1], b, c) && cells[1] == (a));                           \
    CHECK(lock2_atomic_cas_##suffix(&cells[1], a, b) && cells[1] == (b));                            \
    CHECK(lock2_atomic_compare_exchange_##suffix(&cells[1], a, c) == (b) && cells[1] == (b));        \
    CHECK(lock2_atomic_compare_exchange_##suffix(&cells[1], b, a) == (b) && cells[1] == (a));        \
    lock2_atomic_store_##suffix##_explicit(&cells[1], b, LOCK2_RELEASE);                             \
    CHECK(lock2_atomic_load_##suffix##_explicit(&cells[1], LOCK2_ACQUIRE) == (b));                   \
    CHECK(lock2_atomic_swap_##suffix##_explicit(&cells[1], a, LOCK2_RELAXED) == (b));                \
    CHECK(lock2_atomic_cas_##suffix##_explicit(&cells[1], a, b, LOCK2_RELEASE));                     \
    CHECK(lock2_atomic_compare_exchange_##suffix##_explicit(&cells[1], a, c, LOCK2_ACQ_REL) == (b)); \
    CHECK(cells[0] == (c) && cells[2] == (c));                                                       \
  } while (false)

TEST(exchanges_return_what_they_saw_at_every_width) {
  char bytes[3];
  CHECK_EXCHANGES(u32, uint32_t, UINT32_MAX, 1U, 0x80000000U);
  CHECK_EXCHANGES(i32, int32_t, -1, INT32_MAX, INT32_MIN);
  CHECK_EXCHANGES(u64, uint64_t, UINT64_MAX, UINT32_MAX, UINT64_C(1) << 63);
  CHECK_EXCHANGES(i64, int64_t, -1, INT64_MAX, INT64_MIN);
  CHECK_EXCHANGES(ptr, void *, &bytes[0], &bytes[1], &bytes[2]);
}

TEST(add_returns_the_new_value_and_wraps_around) {
  uint32_t u32 = UINT32_MAX;
  int32_t i32 = INT32_MAX;
  LOCK2_ALIGNED(8) uint64_t u64 = UINT32_MAX;
  LOCK2_ALIGNED(8) int64_t i64 = INT64_MIN;
  assert_true(lock2_atomic_add_u32(&u32, 2) == 1 && u32 == 1);
  assert_true(lock2_atomic_add_i32(&i32, 1) == INT32_MIN && i32 == INT32_MIN);
  assert_true(lock2_atomic_add_u64(&u64, 1) == UINT64_C(1) << 32 && u64 == UINT64_C(1) << 32);
  assert_true(lock2_atomic_add_i64(&i64, -1) == INT64_MAX && i64 == INT64_MAX);
}

TEST(a_pointer_moves_by_bytes) {
  uint64_t words[3];
  void *pointer = words;
  assert_true(lock2_atomic_add_ptr(&pointer, 2 * sizeof words[0]) == &words[2]);
  assert_true(lock2_atomic_add_ptr(&pointer, -(ptrdiff_t)sizeof words[0]) == &words[1]);
}

enum { ROUNDS = 100000, THREADS = 4 };

typedef struct tallies {
  LOCK2_ALIGNED(8) uint64_t added;
  uint32_t compared;
} tallies_t;

static void count_up(void *argument) {
  tallies_t *tallies = argument;
  for (int round = 0; round < ROUNDS; round++) {
    lock2_atomic_add_u64(&tallies->added, UINT32_MAX);
    uint32_t seen = 0;
    do {
      seen = lock2_atomic_load_u32(&tallies->compared);
    } while (!lock2_atomic_cas_u32(&tallies->compared, seen, seen + 1));
  }
}

TEST(concurrent_updates_are_not_lost) {
  tallies_t tallies = {0};
  run_threads(THREADS, count_up, &tallies);
  assert_true(tallies.added == (uint64_t)THREADS * ROUNDS * UINT32_MAX);
  assert_int_equal(tallies.compared, THREADS * ROUNDS);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(exchanges_return_what_they_saw_at_every_width),
      CASE(add_returns_the_new_value_and_wraps_around),
      CASE(a_pointer_moves_by_bytes),
      CASE(concurrent_updates_are_not_lost),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
