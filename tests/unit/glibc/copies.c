/* Two copies of the static library share locks: this program's, and that of the plugin named by its argument. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>

#include "gathering.h"
#include "ways.h"

static const char *plugin_path;
static void *plugin;

static void *from_plugin(const char *name) {
  void *address = dlsym(plugin, name);
  CHECK(address != NULL);
  return address;
}

static uint64_t parks_in_plugin(void) {
  lock2_counters_t (*const *counters)(void) = from_plugin("counters_in_plugin");
  return (*counters)().parks;
}

typedef struct visit {
  subject_t *subject;
  const way_t *way;
} visit_t;

static void enter_by(void *argument) {
  const visit_t *visit = argument;
  visit->way->lock(visit->subject);
  lock2_atomic_add_u64(&visit->subject->entries, 1);
  visit->way->unlock(visit->subject);
}

/* The waiters sleep with no timer, so no nap can make up for a wake-up that is lost between the copies. */
static void block_in_one_and_wait_in_both(const way_t *blocker, const way_t *other) {
  subject_t subject = {.way = blocker};
  visit_t visits[] = {{&subject, other}, {&subject, blocker}, {&subject, other}};
  pthread_t threads[COUNT_OF(visits)];
  const uint64_t parks[] = {lock2_counters_get().parks, parks_in_plugin()};
  block(&subject);
  for (size_t index = 0; index < COUNT_OF(visits); index++) {
    threads[index] = start_asleep(enter_by, &visits[index]);
  }
  /* await_naps_over counts only this copy's sleeps, so repeat it until the plugin's count is steady too. */
  uint64_t seen = 0;
  do {
    seen = parks_in_plugin();
    await_naps_over();
  } while (seen != parks_in_plugin());
  assert_true(lock2_counters_get().parks != parks[0] && parks_in_plugin() != parks[1]);
  assert_int_equal(lock2_atomic_load_u64(&subject.entries), 0);
  other->unblock(&subject);
  join_threads(threads, COUNT_OF(threads));
}

static void share_both_ways(const way_t *ours, const char *name) {
  block_in_one_and_wait_in_both(ours, from_plugin(name));
  block_in_one_and_wait_in_both(from_plugin(name), ours);
}

TEST(the_copies_share_a_mutex) { share_both_ways(&mutex_way, "mutex_way"); }

TEST(the_copies_agree_on_who_owns_a_recursive_mutex) { share_both_ways(&recursive_way, "recursive_way"); }

TEST(the_copies_share_a_rwlock) {
  share_both_ways(&reader_way, "reader_way");
  share_both_ways(&writer_behind_reader_way, "writer_behind_reader_way");
}

TEST(the_copies_share_a_condition_but_not_their_counters) {
  thread_function_t *const *attend_in_plugin = from_plugin("attend_in_plugin");
  gathering_t gathering = {0};
  const uint64_t ours = lock2_counters_get().parks;
  const uint64_t theirs = parks_in_plugin();
  const pthread_t waiter = start_thread(*attend_in_plugin, &gathering);
  AWAIT(parks_in_plugin() != theirs);
  assert_int_equal(lock2_counters_get().parks, ours);
  lock2_cond_signal(&gathering.cond);
  join_thread(waiter);
}

static void contend_without_timers(void *argument) {
  const visit_t *visit = argument;
  put_off_timers();
  for (int round = 0; round < 5000; round++) {
    visit->way->block(visit->subject);
    if (round % 500 == 0) sched_yield();
    visit->way->unblock(visit->subject);
    visit->way->lock(visit->subject);
    visit->subject->guarded++;
    visit->way->unlock(visit->subject);
  }
}

static void contend_from_both(const way_t *ours, const char *name) {
  subject_t subject = {.way = ours};
  visit_t visits[] = {{&subject, ours}, {&subject, from_plugin(name)}};
  pthread_t threads[6];
  const uint64_t parks[] = {lock2_counters_get().parks, parks_in_plugin()};
  block(&subject);
  for (size_t index = 0; index < COUNT_OF(threads); index++) {
    threads[index] = start_thread(contend_without_timers, &visits[index % 2]);
  }
  AWAIT(lock2_counters_get().parks != parks[0] && parks_in_plugin() != parks[1]);
  unblock(&subject);
  join_threads(threads, COUNT_OF(threads));
  assert_int_equal(subject.guarded, COUNT_OF(threads) * 5000);
}

/* An unlock learns of a late sleeper from a counter, which the copies have to share. */
TEST(no_nap_has_to_rescue_a_waiter_in_either_copy) {
  int (*const *set_spin_in_plugin)(lock2_spin_t) = from_plugin("set_spin_in_plugin");
  for (size_t index = 0; index < COUNT_OF(schedules_without_timers); index++) {
    lock2_spin_t schedule;
    CHECK(lock2_spin_parse(schedules_without_timers[index], &schedule) == 0);
    CHECK(lock2_spin_set(schedule) == 0 && (*set_spin_in_plugin)(schedule) == 0);
    contend_from_both(&mutex_way, "mutex_way");
    contend_from_both(&writer_way, "writer_way");
    contend_from_both(&writer_behind_reader_way, "writer_behind_reader_way");
  }
  const uint32_t **const *alerts = from_plugin("alerts_in_plugin");
  assert_true(**alerts == lock2_alerts);
}

TEST(a_copy_in_another_namespace_finds_the_others) {
#ifdef __SANITIZE_ADDRESS__
  skip(); /* A second namespace would need a second copy of the sanitizer's runtime, which refuses to start. */
#endif
  void *apart = dlmopen(LM_ID_NEWLM, plugin_path, RTLD_NOW);
  CHECK(apart != NULL && apart != plugin);
  const uint32_t **const *alerts = dlsym(apart, "alerts_in_plugin");
  assert_true(**alerts == lock2_alerts);
}

/* Last, as it unloads the plugin. */
TEST(a_rwlock_outlives_the_copy_that_read_it) {
  subject_t subject = {.way = from_plugin("writer_behind_reader_way")};
  block(&subject);
  assert_int_equal(dlclose(plugin), 0);
  subject.way = &writer_behind_reader_way;
  assert_false(lock2_rwlock_trywrlock(&subject.rwlock));
  unblock(&subject);
  check_as_new(&subject);
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      CASE(the_copies_share_a_mutex),
      CASE(the_copies_agree_on_who_owns_a_recursive_mutex),
      CASE(the_copies_share_a_rwlock),
      CASE(the_copies_share_a_condition_but_not_their_counters),
      CASE(no_nap_has_to_rescue_a_waiter_in_either_copy),
      CASE(a_copy_in_another_namespace_finds_the_others),
      CASE(a_rwlock_outlives_the_copy_that_read_it),
  };
  CHECK(argc == 2);
  plugin_path = argv[1];
  plugin = dlopen(plugin_path, RTLD_NOW);
  CHECK(plugin != NULL);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
