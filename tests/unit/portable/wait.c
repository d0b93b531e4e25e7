/* Waiting on an address. waiter.c has the waits that sleep through a lock2_waiter_t. */
#include "suite.h"

typedef struct watched {
  uint32_t word;
  uint32_t woken; /* Atomic. */
} watched_t;

static void wait_for_change(void *argument) {
  watched_t *watched = argument;
  errno = EDOM;
  CHECK(lock2_wait(&watched->word, 0, NULL, LOCK2_CLOCK_MONOTONIC, NULL) == 0 && errno == EDOM);
  lock2_atomic_add_u32(&watched->woken, 1);
}

TEST(a_word_that_differs_ends_the_wait_whatever_the_deadline) {
  const uint32_t word = 1;
  assert_int_equal(lock2_wait(&word, 0, NULL, LOCK2_CLOCK_MONOTONIC, NULL), 0);
  assert_int_equal(lock2_wait(&word, 0, NULL, LOCK2_CLOCK_MONOTONIC, &(struct timespec){0, 0}), 0);
  assert_int_equal(lock2_wait(&word, 0, NULL, LOCK2_CLOCK_MONOTONIC, &(struct timespec){0, -1}), 0);
}

TEST(a_wake_with_no_change_ends_no_wait) {
  watched_t watched = {0};
  const pthread_t waiter = start_asleep(wait_for_change, &watched);
  lock2_wake_all(&watched.word);
  await_naps_over();
  assert_int_equal(lock2_atomic_load_u32(&watched.woken), 0);
  lock2_atomic_store_u32(&watched.word, 1);
  lock2_wake_one(&watched.word);
  join_thread(waiter);
}

TEST(one_wake_is_for_one_sleeper_and_the_other_for_all) {
  watched_t watched = {0};
  pthread_t threads[5];
  for (size_t index = 0; index < COUNT_OF(threads); index++) threads[index] = start_asleep(wait_for_change, &watched);
  await_naps_over();
  lock2_atomic_store_u32(&watched.word, 1);
  lock2_wake_one(&watched.word);
  AWAIT(lock2_atomic_load_u32(&watched.woken) != 0);
  await_naps_over();
  assert_int_equal(lock2_atomic_load_u32(&watched.woken), 1);
  lock2_wake_all(&watched.word);
  join_threads(threads, COUNT_OF(threads));
}

enum { PLAYERS = 3, TURNS = 6000 };

typedef struct game {
  uint32_t players; /* Atomic. */
  uint32_t turn;    /* Atomic. */
  uint32_t moves;
} game_t;

static void play(void *argument) {
  game_t *game = argument;
  for (uint32_t own = lock2_atomic_add_u32(&game->players, 1) - 1; own < TURNS; own += PLAYERS) {
    for (uint32_t seen; (seen = lock2_atomic_load_u32(&game->turn)) != own;) {
      CHECK(lock2_wait(&game->turn, seen, NULL, LOCK2_CLOCK_MONOTONIC, NULL) == 0);
    }
    game->moves++;
    lock2_atomic_store_u32_explicit(&game->turn, own + 1, LOCK2_RELEASE);
    lock2_wake_all(&game->turn);
  }
}

TEST(threads_that_take_turns_lose_no_wake_up) {
  game_t game = {0};
  run_threads(PLAYERS, play, &game);
  assert_int_equal(game.moves, TURNS);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_word_that_differs_ends_the_wait_whatever_the_deadline),
      CASE(a_wake_with_no_change_ends_no_wait),
      CASE(one_wake_is_for_one_sleeper_and_the_other_for_all),
      CASE(threads_that_take_turns_lose_no_wake_up),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
