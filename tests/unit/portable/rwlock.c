/* What is particular to the rwlock. exclusion.c and deadlines.c cover what it shares with the mutex. */
#include <string.h>

#include "openings.h"
#include "ways.h"

typedef struct party {
  lock2_rwlock_t rwlock;
  uint32_t inside; /* Atomic. */
  event_t over;
} party_t;

static void read_until_over(void *argument) {
  party_t *party = argument;
  lock2_rwlock_rdlock(&party->rwlock);
  lock2_atomic_add_u32(&party->inside, 1);
  event_wait(&party->over);
  lock2_rwlock_rdunlock(&party->rwlock);
}

TEST(readers_that_waited_for_a_writer_get_in_together) {
  party_t party = {.rwlock = LOCK2_RWLOCK_INIT};
  pthread_t readers[24];
  lock2_rwlock_wrlock(&party.rwlock);
  for (size_t index = 0; index < COUNT_OF(readers); index++) {
    readers[index] = start_asleep(read_until_over, &party);
  }
  await_naps_over();
  lock2_rwlock_wrunlock(&party.rwlock);
  AWAIT(lock2_atomic_load_u32(&party.inside) == COUNT_OF(readers));
  assert_false(is_free(&party.rwlock));
  event_set(&party.over);
  join_threads(readers, COUNT_OF(readers));
  assert_true(is_free(&party.rwlock));
}

WAY_TEST(a_waiting_writer_goes_before_later_readers) {
  block(subject);
  const pthread_t writer = start_asleep(enter, subject);
  assert_false(admits_a_reader(&subject->rwlock));
  unblock(subject);
  join_thread(writer);
  assert_true(admits_a_reader(&subject->rwlock));
}

static void read_again_in_every_way(lock2_rwlock_t *rwlock) {
  const struct timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, PATIENCE);
  lock2_rwlock_rdlock(rwlock);
  CHECK(lock2_rwlock_tryrdlock(rwlock));
  CHECK(lock2_rwlock_rdlock_until(rwlock, LOCK2_CLOCK_MONOTONIC, &deadline) == 0);
  for (int hold = 0; hold < 3; hold++) lock2_rwlock_rdunlock(rwlock);
}

WAY_TEST(a_reader_may_lock_again_past_a_waiting_writer_but_only_while_it_reads) {
  block(subject);
  const pthread_t writer = start_asleep(enter, subject);
  await_naps_over();
  read_again_in_every_way(&subject->rwlock);
  read_again_in_every_way(&subject->rwlock);
  assert_false(admits_a_reader(&subject->rwlock));
  assert_int_equal(lock2_atomic_load_u64(&subject->entries), 0);
  unblock(subject);
  join_thread(writer);

  party_t party = {.rwlock = LOCK2_RWLOCK_INIT};
  const pthread_t reader = start_thread(read_until_over, &party);
  AWAIT(lock2_atomic_load_u32(&party.inside) == 1);
  lock2_rwlock_rdlock(&party.rwlock);
  const pthread_t second_writer = start_asleep(write_once, &party.rwlock);
  await_naps_over();
  read_again_in_every_way(&party.rwlock);
  lock2_rwlock_rdunlock(&party.rwlock);
  assert_false(lock2_rwlock_tryrdlock(&party.rwlock));
  event_set(&party.over);
  join_thread(reader);
  join_thread(second_writer);
}

TEST(a_reader_of_many_locks_may_lock_each_again_past_a_waiting_writer) {
  lock2_rwlock_t rwlocks[50] = {0};
  pthread_t writers[COUNT_OF(rwlocks)];
  for (size_t index = 0; index < COUNT_OF(rwlocks); index++) {
    lock2_rwlock_rdlock(&rwlocks[index]);
    writers[index] = start_asleep(write_once, &rwlocks[index]);
  }
  await_naps_over();
  for (size_t index = 0; index < COUNT_OF(rwlocks); index++) {
    read_again_in_every_way(&rwlocks[index]);
    lock2_rwlock_rdunlock(&rwlocks[index]);
  }
  join_threads(writers, COUNT_OF(writers));
}

TEST(a_reader_of_many_locks_lets_no_other_reader_pass_a_waiting_writer) {
  lock2_rwlock_t shards[256] = {0};
  lock2_rwlock_t *last = &shards[COUNT_OF(shards) - 1];
  for (size_t index = 0; index < COUNT_OF(shards); index++) lock2_rwlock_rdlock(&shards[index]);
  const pthread_t writer = start_asleep(write_once, last);
  assert_false(admits_a_reader(last));
  for (size_t index = 0; index < COUNT_OF(shards); index++) lock2_rwlock_rdunlock(&shards[index]);
  join_thread(writer);
}

static void give_up_writing(void *rwlock) {
  const struct timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 20 * MILLISECOND);
  CHECK(lock2_rwlock_wrlock_until(rwlock, LOCK2_CLOCK_MONOTONIC, &deadline) == ETIMEDOUT);
}

WAY_TEST(a_writer_that_gives_up_lets_the_readers_behind_it_in) {
  block(subject);
  const uint64_t parks = lock2_counters_get().parks;
  const int64_t given_up = now_ns() + 20 * MILLISECOND;
  const pthread_t writer = start_thread(give_up_writing, &subject->rwlock);
  AWAIT(lock2_counters_get().parks != parks || now_ns() > given_up);
  run_threads(1, read_once, &subject->rwlock);
  join_thread(writer);
  assert_true(admits_a_reader(&subject->rwlock));
  unblock(subject);
}

static void read_often(void *rwlock) {
  for (int round = 0; round < 1000; round++) read_once(rwlock);
}

TEST(readers_that_overlap_stop_writing_to_the_lock) {
  lock2_rwlock_t rwlock = LOCK2_RWLOCK_INIT;
  lock2_rwlock_rdlock(&rwlock);
  run_threads(1, read_often, &rwlock);
  lock2_rwlock_rdunlock(&rwlock);
  const lock2_rwlock_t idle = rwlock;
  lock2_rwlock_rdlock(&rwlock);
  assert_int_equal(memcmp(&idle, &rwlock, sizeof rwlock), 0);
  assert_false(is_free(&rwlock));
  lock2_rwlock_rdunlock(&rwlock);
  assert_true(is_free(&rwlock));
}

TEST(it_is_free_only_when_every_read_hold_is_undone) {
  lock2_rwlock_t rwlock = LOCK2_RWLOCK_INIT;
  for (int hold = 0; hold < 1000; hold++) assert_true(lock2_rwlock_tryrdlock(&rwlock));
  for (int hold = 0; hold < 1000; hold++) {
    assert_false(is_free(&rwlock));
    lock2_rwlock_rdunlock(&rwlock);
  }
  assert_true(is_free(&rwlock));
}

TEST(one_thread_can_read_more_locks_than_it_has_slots) {
  lock2_rwlock_t rwlocks[100] = {0};
  for (size_t index = 0; index < COUNT_OF(rwlocks); index++) {
    lock2_rwlock_rdlock(&rwlocks[index]);
  }
  for (size_t index = 0; index < COUNT_OF(rwlocks); index++) {
    assert_false(is_free(&rwlocks[index]));
    lock2_rwlock_rdunlock(&rwlocks[index]);
    assert_true(is_free(&rwlocks[index]));
  }
}

TEST(overwriting_a_held_lock_leaves_no_hold_behind) {
  lock2_rwlock_t rwlock = LOCK2_RWLOCK_INIT;
  lock2_rwlock_rdlock(&rwlock);
  rwlock = (lock2_rwlock_t)LOCK2_RWLOCK_INIT;
  assert_true(is_free(&rwlock));
  read_once(&rwlock);
  assert_true(is_free(&rwlock));
}

TEST(too_many_readers_get_eagain) {
  lock2_rwlock_t rwlock = LOCK2_RWLOCK_INIT;
  pretend_readers(&rwlock, LOCK2_RWLOCK_MAX_READERS - 1);
  int holds = 0;
  while (holds < 1000 && lock2_rwlock_rdlock_until(&rwlock, LOCK2_CLOCK_MONOTONIC, NULL) == 0) holds++;
  assert_true(holds >= 1);
  assert_int_equal(lock2_rwlock_rdlock_until(&rwlock, LOCK2_CLOCK_MONOTONIC, NULL), EAGAIN);
  assert_false(lock2_rwlock_tryrdlock(&rwlock));
  while (holds-- > 0) lock2_rwlock_rdunlock(&rwlock);
  assert_true(admits_a_reader(&rwlock));
}

typedef struct ledger {
  lock2_rwlock_t rwlock;
  uint64_t seeds;  /* Atomic. */
  uint64_t writes; /* Atomic. */
  volatile uint64_t debit;
  volatile uint64_t credit;
} ledger_t;

/* Stretches of rare and of frequent writes take turns, so that holds are kept now in the table and now in the count. */
static void audit_or_book(void *argument) {
  ledger_t *ledger = argument;
  uint64_t seed = lock2_atomic_add_u64(&ledger->seeds, 1);
  for (uint32_t round = 0; round < 20000; round++) {
    const bool lingers = random_below(&seed, 2000) == 0;
    if (random_below(&seed, round / 1000 % 2 == 0 ? 300 : 4) == 0) {
      lock2_rwlock_wrlock(&ledger->rwlock);
      ledger->debit++;
      if (lingers) sleep_ns(MICROSECOND);
      ledger->credit++;
      lock2_rwlock_wrunlock(&ledger->rwlock);
      lock2_atomic_add_u64_explicit(&ledger->writes, 1, LOCK2_RELAXED);
    } else {
      lock2_rwlock_rdlock(&ledger->rwlock);
      const uint64_t debit = ledger->debit;
      if (lingers) sleep_ns(MICROSECOND);
      CHECK(ledger->credit == debit);
      lock2_rwlock_rdunlock(&ledger->rwlock);
    }
  }
}

TEST(readers_never_see_half_a_write) {
  ledger_t ledger = {0};
  run_threads(6, audit_or_book, &ledger);
  assert_int_equal(ledger.credit, ledger.writes);
  assert_true(is_free(&ledger.rwlock));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(readers_that_waited_for_a_writer_get_in_together),
      WAY_CASE(a_waiting_writer_goes_before_later_readers, writer_behind_reader),
      WAY_CASE(a_reader_may_lock_again_past_a_waiting_writer_but_only_while_it_reads, writer_behind_reader),
      CASE(a_reader_of_many_locks_may_lock_each_again_past_a_waiting_writer),
      CASE(a_reader_of_many_locks_lets_no_other_reader_pass_a_waiting_writer),
      WAY_CASE(a_writer_that_gives_up_lets_the_readers_behind_it_in, writer_behind_reader),
      CASE(readers_that_overlap_stop_writing_to_the_lock),
      CASE(it_is_free_only_when_every_read_hold_is_undone),
      CASE(one_thread_can_read_more_locks_than_it_has_slots),
      CASE(overwriting_a_held_lock_leaves_no_hold_behind),
      CASE(too_many_readers_get_eagain),
      CASE(readers_never_see_half_a_write),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
