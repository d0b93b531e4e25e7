/* Threads that race through every change of state. */
#include <string.h>

#include "states.h"
#include "suite.h"

enum { THREADS = 4, OBJECTS = 256, STEPS = 4 };

typedef struct object {
  lock2_monitor_t monitor;
  uintptr_t inside;
  uint64_t updates;
} object_t;

typedef struct race {
  object_t objects[OBJECTS];
  uint64_t seed, updates;
  uint32_t front; /* The threads crowd round this object, so that each is fought over while it is fresh. */
} race_t;

static bool enter_somehow(lock2_monitor_t *monitor, uint64_t *seed) {
  const uint32_t way = random_below(seed, 8);
  if (way == 0) return lock2_monitor_try_enter(monitor);
  if (way > 1) return lock2_monitor_enter(monitor) == 0;
  const struct timespec soon = lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, random_below(seed, 20000));
  return lock2_monitor_enter_until(monitor, LOCK2_CLOCK_MONOTONIC, &soon) == 0;
}

static void update(object_t *object, uint64_t *seed) {
  CHECK(object->inside == 0);
  object->inside = lock2_monitor_thread();
  const uint32_t extra = random_below(seed, 64);
  if (extra < 8) visit(&object->monitor);
  if (extra == 8) CHECK(lock2_monitor_notify(&object->monitor) == 0);
  if (extra == 9) lock2_monitor_deflate_idle();
  CHECK(lock2_monitor_depth(&object->monitor) == 1);
  CHECK(object->inside == lock2_monitor_thread());
  object->updates++;
  object->inside = 0;
  if (extra == 10) inflate(&object->monitor);
}

static void run_race(void *argument) {
  race_t *race = argument;
  uint64_t seed = lock2_atomic_add_u64(&race->seed, 1);
  uint64_t updates = 0;
  for (uint32_t front = 0; front < OBJECTS * STEPS;) {
    object_t *object = &race->objects[(front / STEPS + random_below(&seed, 2)) % OBJECTS];
    if (enter_somehow(&object->monitor, &seed)) {
      update(object, &seed);
      leave(&object->monitor);
      updates++;
    }
    CHECK(!lock2_monitor_held(&object->monitor));
    front = random_below(&seed, 16) == 0 ? lock2_atomic_add_u32(&race->front, 1) : lock2_atomic_load_u32(&race->front);
  }
  lock2_atomic_add_u64(&race->updates, updates);
}

TEST(revocation_inflation_and_deflation_lose_no_update_and_no_record) {
  static race_t race;
  const int64_t end = now_ns() + 2 * SECOND;
  for (uint64_t round = 0; round == 0 || now_ns() < end; round++) {
    memset(&race, 0, sizeof race);
    race.seed = round * THREADS;
    run_threads(THREADS, run_race, &race);
    uint64_t updates = 0;
    for (size_t index = 0; index < OBJECTS; index++) updates += race.objects[index].updates;
    assert_int_equal(updates, race.updates);
    lock2_monitor_deflate_idle();
    assert_int_equal(lock2_counters_get().records_in_use, 0);
    /* A suspended bias resumes after enough entries, so the next round has revocations too. */
    if (round % 8 == 7) run_threads(THREADS, use_many_fresh_monitors, NULL);
  }
}

typedef struct relay {
  lock2_monitor_t *monitor;
  uint32_t runners;
  unsigned turn;
} relay_t;

static void take_turns(void *argument) {
  relay_t *relay = argument;
  const unsigned place = lock2_atomic_add_u32(&relay->runners, 1) - 1;
  for (unsigned lap = 0; lap < 100; lap++) {
    enter(relay->monitor);
    while (relay->turn % THREADS != place) CHECK(lock2_monitor_wait(relay->monitor) == 0);
    relay->turn++;
    CHECK(lock2_monitor_notify_all(relay->monitor) == 0);
    leave(relay->monitor);
    lock2_monitor_deflate_idle();
  }
}

TEST(no_notification_is_lost) {
  FOR_EACH_KIND(monitor) {
    relay_t relay = {.monitor = monitor};
    run_threads(THREADS, take_turns, &relay);
    assert_int_equal(relay.turn, 100 * THREADS);
  }
}

typedef struct shared {
  lock2_monitor_t monitor;
  unsigned references;
} shared_t;

static shared_t doomed[2000];

static void drop_references(void *argument) {
  (void)argument;
  for (size_t index = 0; index < COUNT_OF(doomed); index++) {
    enter(&doomed[index].monitor);
    const bool last = --doomed[index].references == 0;
    leave(&doomed[index].monitor);
    if (last) poison(&doomed[index], sizeof doomed[index]);
  }
}

TEST(the_next_owner_may_free_it_at_once) {
  for (size_t index = 0; index < COUNT_OF(doomed); index++) doomed[index].references = THREADS;
  run_threads(THREADS, drop_references, NULL);
  lock2_monitor_deflate_idle();
  for (size_t index = 0; index < COUNT_OF(doomed); index++) {
    assert_true(is_poisoned(&doomed[index], sizeof doomed[index]));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(the_next_owner_may_free_it_at_once),
      CASE(no_notification_is_lost),
      CASE(revocation_inflation_and_deflation_lose_no_update_and_no_record),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
