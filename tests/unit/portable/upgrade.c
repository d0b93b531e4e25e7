/* Upgrading and downgrading a rwlock. */
#include "openings.h"
#include "ways.h"

TEST(each_conversion_leaves_the_hold_that_it_names) {
  lock2_rwlock_t rwlock = LOCK2_RWLOCK_INIT;
  lock2_rwlock_uplock(&rwlock);
  assert_int_equal(hold_on(&rwlock), UPGRADABLE);
  lock2_rwlock_upgrade(&rwlock);
  assert_int_equal(hold_on(&rwlock), CLOSED);
  lock2_rwlock_downgrade_to_upgradable(&rwlock);
  assert_int_equal(hold_on(&rwlock), UPGRADABLE);
  assert_true(lock2_rwlock_tryupgrade(&rwlock));
  lock2_rwlock_downgrade(&rwlock);
  assert_int_equal(hold_on(&rwlock), READ);
  lock2_rwlock_rdunlock(&rwlock);
  assert_true(lock2_rwlock_tryuplock(&rwlock));
  lock2_rwlock_downgrade_upgradable(&rwlock);
  assert_int_equal(hold_on(&rwlock), READ);
  lock2_rwlock_rdunlock(&rwlock);
  lock2_rwlock_uplock(&rwlock);
  lock2_rwlock_upunlock(&rwlock);
  assert_int_equal(hold_on(&rwlock), UNHELD);
}

static void upgrade_and_count(void *argument) {
  subject_t *subject = argument;
  lock2_rwlock_uplock(&subject->rwlock);
  const uint64_t seen = subject->guarded;
  lock2_rwlock_upgrade(&subject->rwlock);
  CHECK(subject->guarded++ == seen);
  lock2_atomic_add_u64(&subject->entries, 1);
  lock2_rwlock_wrunlock(&subject->rwlock);
}

WAY_TEST(an_upgrade_waits_for_the_readers_and_keeps_new_ones_out) {
  block(subject);
  const pthread_t upgrader = start_asleep(upgrade_and_count, subject);
  await_naps_over();
  assert_false(admits_a_reader(&subject->rwlock));
  const pthread_t later[] = {start_asleep(read_once, &subject->rwlock), start_asleep(enter, subject),
                             start_asleep(upgrade_and_count, subject)};
  await_naps_over();
  read_once(&subject->rwlock);
  assert_int_equal(lock2_atomic_load_u64(&subject->entries), 0);
  unblock(subject);
  join_thread(upgrader);
  join_threads(later, COUNT_OF(later));
  assert_int_equal(subject->guarded, 3);
  check_as_new(subject);
}

static void fail_to_upgrade(void *rwlock) {
  const struct timespec deadline = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, 15 * MILLISECOND);
  lock2_rwlock_uplock(rwlock);
  CHECK(!lock2_rwlock_tryupgrade(rwlock));
  CHECK(lock2_rwlock_upgrade_until(rwlock, LOCK2_CLOCK_MONOTONIC, &(struct timespec){.tv_nsec = -1}) == EINVAL);
  CHECK(lock2_rwlock_upgrade_until(rwlock, LOCK2_CLOCK_MONOTONIC, &deadline) == ETIMEDOUT);
  CHECK(now_ns() >= to_ns(deadline));
  CHECK(hold_on(rwlock) == UPGRADABLE);
  lock2_rwlock_upunlock(rwlock);
}

WAY_TEST(a_failed_upgrade_keeps_its_hold_and_lets_readers_in_again) {
  block(subject);
  run_threads(1, fail_to_upgrade, &subject->rwlock);
  unblock(subject);
  check_as_new(subject);
}

static void fail_to_uplock(void *rwlock) {
  const struct timespec deadline = lock2_deadline_after(LOCK2_CLOCK_REALTIME, 5 * MILLISECOND);
  CHECK(lock2_rwlock_uplock_until(rwlock, LOCK2_CLOCK_REALTIME, &deadline) == ETIMEDOUT);
}

static void uplock_once(void *rwlock) {
  lock2_rwlock_uplock(rwlock);
  lock2_rwlock_upunlock(rwlock);
}

TEST(a_second_upgradable_lock_waits_only_until_the_first_is_a_plain_one) {
  lock2_rwlock_t rwlock = LOCK2_RWLOCK_INIT;
  lock2_rwlock_uplock(&rwlock);
  run_threads(1, fail_to_uplock, &rwlock);
  const pthread_t second = start_asleep(uplock_once, &rwlock);
  await_naps_over();
  lock2_rwlock_downgrade_upgradable(&rwlock);
  join_thread(second);
  lock2_rwlock_rdunlock(&rwlock);
  assert_true(is_free(&rwlock));
}

WAY_TEST(no_waiting_writer_gets_in_during_a_conversion) {
  lock2_rwlock_t *rwlock = &subject->rwlock;
  lock2_rwlock_uplock(rwlock);
  const pthread_t writer = start_asleep(enter, subject);
  await_naps_over();
  lock2_rwlock_upgrade(rwlock);
  lock2_rwlock_downgrade_to_upgradable(rwlock);
  lock2_rwlock_upgrade(rwlock);
  lock2_rwlock_downgrade(rwlock);
  read_once(rwlock);
  sleep_ns(10 * MILLISECOND);
  assert_int_equal(lock2_atomic_load_u64(&subject->entries), 0);
  AWAIT(!admits_a_reader(rwlock));
  lock2_rwlock_rdunlock(rwlock);
  join_thread(writer);
}

TEST(a_downgrade_lets_the_waiting_readers_in) {
  for (int to_upgradable = 0; to_upgradable < 2; to_upgradable++) {
    lock2_rwlock_t rwlock = LOCK2_RWLOCK_INIT;
    lock2_rwlock_wrlock(&rwlock);
    const pthread_t readers[] = {start_asleep(read_once, &rwlock), start_asleep(read_once, &rwlock)};
    await_naps_over();
    (to_upgradable ? lock2_rwlock_downgrade_to_upgradable : lock2_rwlock_downgrade)(&rwlock);
    join_threads(readers, COUNT_OF(readers));
    (to_upgradable ? lock2_rwlock_upunlock : lock2_rwlock_rdunlock)(&rwlock);
    assert_true(is_free(&rwlock));
  }
}

TEST(a_writer_that_gives_way_to_a_reader_still_keeps_new_ones_out) {
  lock2_rwlock_t rwlock = LOCK2_RWLOCK_INIT;
  lock2_rwlock_rdlock(&rwlock);
  const pthread_t writer = start_asleep(write_once, &rwlock);
  lock2_rwlock_uplock(&rwlock);
  assert_false(admits_a_reader(&rwlock));
  lock2_rwlock_rdunlock(&rwlock);
  lock2_rwlock_upgrade(&rwlock);
  lock2_rwlock_downgrade(&rwlock);
  lock2_rwlock_rdunlock(&rwlock);
  join_thread(writer);
  assert_int_equal(hold_on(&rwlock), UNHELD);
}

typedef struct account {
  lock2_rwlock_t rwlock;
  uint64_t seeds;          /* Atomic. */
  uint64_t writes;         /* Atomic. */
  volatile uint64_t steps; /* Odd while a writer is inside. */
} account_t;

static void linger(uint64_t *seed) {
  if (random_below(seed, 300) == 0) sleep_ns(MICROSECOND);
}

static uint64_t write_after(account_t *account, uint64_t seen, uint64_t *seed) {
  CHECK(account->steps++ == seen);
  linger(seed);
  lock2_atomic_add_u64_explicit(&account->writes, 1, LOCK2_RELAXED);
  return ++account->steps;
}

/* Moves at random from hold to hold. Nobody else may write until it has let go altogether. */
static void convert_at_random(account_t *account, hold_t hold, uint64_t *seed) {
  lock2_rwlock_t *rwlock = &account->rwlock;
  (hold == READ ? lock2_rwlock_rdlock : hold == UPGRADABLE ? lock2_rwlock_uplock : lock2_rwlock_wrlock)(rwlock);
  for (uint64_t seen = account->steps; hold != UNHELD;) {
    linger(seed);
    CHECK(seen % 2 == 0 && account->steps == seen);
    const hold_t lower = (hold_t)random_below(seed, hold);
    if (hold == READ) {
      lock2_rwlock_rdunlock(rwlock);
    } else if (hold == CLOSED) {
      seen = write_after(account, seen, seed);
      (lower == UNHELD ? lock2_rwlock_wrunlock
       : lower == READ ? lock2_rwlock_downgrade
                       : lock2_rwlock_downgrade_to_upgradable)(rwlock);
    } else {
      const struct timespec soon = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, random_below(seed, 50000));
      if (lock2_rwlock_upgrade_until(rwlock, LOCK2_CLOCK_MONOTONIC, random_below(seed, 2) ? &soon : NULL) == 0) {
        hold = CLOSED;
        continue;
      }
      (lower == UNHELD ? lock2_rwlock_upunlock : lock2_rwlock_downgrade_upgradable)(rwlock);
    }
    hold = lower;
  }
}

/* Stretches of rare and of frequent writes take turns, so that holds are kept now in the table and now in the count. */
static void use_account(void *argument) {
  account_t *account = argument;
  uint64_t seed = lock2_atomic_add_u64(&account->seeds, 1);
  for (uint32_t round = 0; round < 10000; round++) {
    const uint32_t choice = random_below(&seed, round / 1000 % 2 == 0 ? 400 : 4);
    convert_at_random(account, choice == 0 ? CLOSED : choice == 1 ? UPGRADABLE : READ, &seed);
  }
}

TEST(no_update_is_lost_among_readers_writers_and_upgraders) {
  account_t account = {0};
  run_threads(6, use_account, &account);
  assert_int_equal(account.steps, 2 * account.writes);
  assert_int_equal(hold_on(&account.rwlock), UNHELD);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(each_conversion_leaves_the_hold_that_it_names),
      WAY_CASE(an_upgrade_waits_for_the_readers_and_keeps_new_ones_out, writer_behind_reader),
      WAY_CASE(a_failed_upgrade_keeps_its_hold_and_lets_readers_in_again, writer_behind_reader),
      CASE(a_second_upgradable_lock_waits_only_until_the_first_is_a_plain_one),
      WAY_CASE(no_waiting_writer_gets_in_during_a_conversion, writer),
      CASE(a_downgrade_lets_the_waiting_readers_in),
      CASE(a_writer_that_gives_way_to_a_reader_still_keeps_new_ones_out),
      CASE(no_update_is_lost_among_readers_writers_and_upgraders),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
