#include "suite.h"

typedef struct lazy {
  lock2_once_t once;
  uint32_t runs;
} lazy_t;

static void initialise(void *lazy) { ((lazy_t *)lazy)->runs++; }

static void use(void *argument) {
  lazy_t *lazy = argument;
  lock2_once_call(&lazy->once, initialise, lazy);
  CHECK(lazy->runs == 1);
}

enum { LAZIES = 5000 };

static void use_all(void *lazies) {
  for (size_t index = 0; index < LAZIES; index++) use((lazy_t *)lazies + index);
}

TEST(racing_callers_run_it_once_and_all_see_its_effect) {
  static lazy_t lazies[LAZIES];
  run_threads(4, use_all, lazies);
  for (size_t index = 0; index < LAZIES; index++) assert_int_equal(lazies[index].runs, 1);
}

static void attempt_while_others_wait(bool succeeds) {
  lazy_t lazy = {LOCK2_ONCE_INIT, 0};
  pthread_t threads[4];
  assert_true(lock2_once_begin(&lazy.once));
  for (size_t index = 0; index < COUNT_OF(threads); index++) {
    threads[index] = start_asleep(use, &lazy);
  }
  await_naps_over();
  assert_int_equal(lazy.runs, 0);
  if (succeeds) initialise(&lazy);
  lock2_once_end(&lazy.once, succeeds);
  join_threads(threads, COUNT_OF(threads));
  assert_int_equal(lazy.runs, 1);
  assert_false(lock2_once_begin(&lazy.once));
}

TEST(callers_wait_for_an_attempt_in_progress) { attempt_while_others_wait(true); }

TEST(after_a_failed_attempt_one_waiter_tries) { attempt_while_others_wait(false); }

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(racing_callers_run_it_once_and_all_see_its_effect),
      CASE(callers_wait_for_an_attempt_in_progress),
      CASE(after_a_failed_attempt_one_waiter_tries),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
