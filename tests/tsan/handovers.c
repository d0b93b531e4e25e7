/* Programs that order their threads with a semaphore, a latch, a barrier, a word, an await or a run. */
#include "scenario.h"

static lock2_semaphore_t semaphore;
static lock2_latch_t latch = LOCK2_LATCH_INIT(1);
static lock2_barrier_t barrier = LOCK2_BARRIER_INIT(3);
static lock2_mutex_t mutex;
static lock2_cond_t cond;
static volatile long data;

SCENARIO(write_data) { data++; }

SCENARIO(write_and_release) {
  data++;
  lock2_semaphore_release(&semaphore, 1);
  lock2_latch_count_down(&latch, 1);
}

SCENARIO(acquire_and_write) {
  lock2_semaphore_acquire(&semaphore);
  data++;
}

SCENARIO(wait_and_write) {
  lock2_latch_wait(&latch);
  data++;
}

SCENARIO(a_permit_orders) { one_after_the_other(write_and_release, acquire_and_write); }
SCENARIO(a_latch_orders) { one_after_the_other(write_and_release, wait_and_write); }

SCENARIO(write_release_and_take_back) {
  write_and_release(NULL);
  lock2_semaphore_acquire(&semaphore);
}

SCENARIO(fail_and_write) {
  CHECK(!lock2_semaphore_try_acquire(&semaphore));
  data++;
}

SCENARIO(a_failed_try_orders_nothing) { one_after_the_other(write_release_and_take_back, fail_and_write); }

SCENARIO(write_and_arrive) {
  data++;
  (void)lock2_barrier_arrive(&barrier, 1, NULL, NULL);
}

SCENARIO(arrive_and_write) {
  (void)lock2_barrier_arrive(&barrier, 1, NULL, NULL);
  data++;
}

SCENARIO(an_arrival_alone_orders_nothing) { one_after_the_other(write_and_arrive, arrive_and_write); }

SCENARIO(read_between_completions) {
  for (long phase = 0; phase < 100; phase++) {
    CHECK(data == phase);
    lock2_barrier_wait(&barrier, lock2_barrier_arrive(&barrier, 1, write_data, NULL));
  }
}

SCENARIO(a_barrier_orders_its_completion) { run_threads(3, read_between_completions, NULL); }

static uint32_t word;

SCENARIO(wait_for_word_and_write) {
  CHECK(lock2_wait(&word, 0, NULL, LOCK2_CLOCK_MONOTONIC, NULL) == 0);
  data++;
}

static void write_and_wake(int order) {
  const pthread_t waiter = start_asleep(wait_for_word_and_write, NULL);
  data++;
  lock2_atomic_store_u32_explicit(&word, 1, order);
  lock2_wake_one(&word);
  join_thread(waiter);
}

SCENARIO(a_word_that_is_released_orders) { write_and_wake(LOCK2_RELEASE); }
SCENARIO(a_wake_alone_orders_nothing) { write_and_wake(LOCK2_RELAXED); }

static bool is_even(void *unused __attribute__((unused))) { return data % 2 == 0; }
static void unlock_mutex(void *unused __attribute__((unused))) LOCK2_UNCHECKED { lock2_mutex_unlock(&mutex); }

SCENARIO(take_turns) {
  for (int round = 0; round < 100; round++) {
    const struct timespec soon = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 10 * MICROSECOND);
    lock2_mutex_lock_when(&mutex, is_even, NULL);
    data++;
    (void)lock2_cond_wait_any(&cond, unlock_mutex, NULL, NULL, LOCK2_CLOCK_MONOTONIC, &soon);
    lock2_mutex_run(&mutex, write_data, NULL);
  }
}

SCENARIO(awaits_and_runs_are_sections) { run_threads(3, take_turns, NULL); }

SCENARIO(write_in_a_run) { lock2_mutex_run(&mutex, write_data, NULL); }
SCENARIO(a_run_hides_no_race) { one_after_the_other(write_data, write_in_a_run); }

const scenario_t handover_programs[] = {
    EXPECT(a_permit_orders, NULL),
    EXPECT(a_latch_orders, NULL),
    EXPECT(a_barrier_orders_its_completion, NULL),
    EXPECT(awaits_and_runs_are_sections, NULL),
    EXPECT(a_word_that_is_released_orders, NULL),
    EXPECT(a_wake_alone_orders_nothing, "data race"),
    EXPECT(a_failed_try_orders_nothing, "data race"),
    EXPECT(an_arrival_alone_orders_nothing, "data race"),
    EXPECT(a_run_hides_no_race, "data race"),
    {NULL, NULL, NULL},
};
