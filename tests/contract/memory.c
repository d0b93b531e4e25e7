/* Locks that are moved, kept in a file, or shared with another process. */
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "cast.h"

static char **arguments;

/* Leaves it unlocked, after sleepers, a timeout and a reader have all left their traces. */
static void wear_in(stage_t *stage) {
  check_usable(stage);
  hold(stage, READER);
  const struct timespec soon = time_in(CLOCK_MONOTONIC, MILLISECOND);
  CHECK(take(stage->kind->exclusive, &stage->lock, &soon) == ETIMEDOUT);
  if (stage->kind->wait != NULL) CHECK(stage->kind->wait(&stage->lock, &soon) == ETIMEDOUT);
  release(stage, READER);
  check_usable(stage);
  pass_reading(stage);
}

/* The first hold of a lock that has had readers elsewhere has to keep a writer out too. */
static void check_inherited(stage_t *stage) {
  hold(stage, READER);
  CHECK(!is_free(stage));
  release(stage, READER);
  wear_in(stage);
}

TEST(an_unlocked_lock_may_be_moved) {
  EACH_KIND {
    stage_t *old = map_shared(sizeof *old);
    open_stage(old, kind);
    wear_in(old);
    stage_t moved = *old;
    CHECK(munmap(old, sizeof *old) == 0);
    check_inherited(&moved);
  }
}

static void serve_waiters(stage_t *stage, size_t count, bool all) {
  actor_t waiters[6];
  stage->is_open = false;
  for (size_t index = 0; index < count; index++) start_actor(&waiters[index], pass_once_open, stage);
  await_actors(waiters, count, DEEP);
  /* Each signal has to work alone, because the last one may wake everybody. */
  for (int served = stage->passed, left = all ? 1 : (int)count; left != 0; served++, left--) {
    notify_open(stage, all);
    AWAIT(stage->passed > served);
  }
  join_actors(waiters, count);
}

/* The copy's waiters go through the same counts as the original's did. */
TEST(a_condition_may_be_saved_and_restored) {
  for (size_t variant = 0; variant < 12; variant++) {
    const size_t count = 1 + variant / 2;
    stage_t stage;
    open_stage(&stage, kinds);
    serve_waiters(&stage, count, true);
    const lock_t saved = stage.lock;
    serve_waiters(&stage, count, variant & 1);
    stage.lock = saved;
    serve_waiters(&stage, count, false);
    assert_int_equal(stage.passed, 3 * count);
  }
}

/* Whatever is remembered of the timeout belongs to the original, and must not count against the copy's waiter. */
TEST(a_condition_may_be_restored_after_a_wait_has_timed_out) {
  stage_t stage;
  open_stage(&stage, kinds);
  serve_waiters(&stage, 1, true);
  notify_open(&stage, false); /* With no waiter, which lets the condition settle. */
  const lock_t saved = stage.lock;
  const struct timespec soon = time_in(CLOCK_MONOTONIC, 20 * MILLISECOND);
  hold(&stage, WRITER);
  assert_int_equal(stage.kind->wait(&stage.lock, &soon), ETIMEDOUT);
  release(&stage, WRITER);
  stage.lock = saved;
  serve_waiters(&stage, 1, false);
  assert_int_equal(stage.passed, 2);
}

/* The file is standard input. */
static stage_t *map_file(void) {
  stage_t *stages = mmap(NULL, KINDS * sizeof(stage_t), PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);
  CHECK(stages != MAP_FAILED);
  return stages;
}

static int use_file(void) {
  stage_t *stages = map_file();
  EACH_KIND {
    stages[kind - kinds].kind = kind;
    check_inherited(&stages[kind - kinds]);
  }
  return 0;
}

static void restart_on_file(void *unused) {
  (void)unused;
  CHECK(execl("/proc/self/exe", arguments[0], arguments[1], "file", (char *)NULL) == 0);
}

TEST(an_unlocked_lock_may_be_kept_in_a_file_for_later_processes) {
  CHECK(dup2(memfd_create("locks", 0), STDIN_FILENO) == 0 && ftruncate(STDIN_FILENO, KINDS * sizeof(stage_t)) == 0);
  stage_t *stages = map_file();
  EACH_KIND { open_stage(&stages[kind - kinds], kind); }
  for (int run = 0; run < 2; run++) assert_true(child_succeeds(fork, restart_on_file, NULL));
}

enum { WORKERS = 3, ROUNDS = 100000 };

static void do_nothing(void *unused) { (void)unused; }

static bool try_briefly(stage_t *stage, bool is_timed) {
  if (!is_timed) return stage->kind->exclusive->trylock(&stage->lock);
  const struct timespec soon = time_in(CLOCK_MONOTONIC, 100 * MICROSECOND);
  return take(stage->kind->exclusive, &stage->lock, &soon) == 0;
}

/* A process with one thread leaves out some atomic instructions, which these calls must not. */
static void count_in_shared_memory(stage_t *stage, bool is_timed, bool has_threads) {
  alarm(PATIENCE / SECOND);
  if (has_threads) join_thread(start_thread(do_nothing, NULL));
  for (stage->passed++; stage->passed < WORKERS;) sched_yield();
  for (int round = 0; round < ROUNDS; round++) {
    while (!try_briefly(stage, is_timed)) sched_yield();
    CHECK(stage->steps++ % 2 == 0);
    stage->steps++;
    release(stage, WRITER);
  }
  _exit(0);
}

/* It has to come before any thread, the watchdog included. lock2's own API does not promise it. */
TEST(a_private_mutex_in_shared_memory_excludes_by_try_lock_and_timed_lock) {
  if (is_linked()) skip();
  stage_t *stage = map_shared(sizeof *stage);
  for (int variant = 0; variant < 4; variant++) {
    open_stage(stage, kinds);
    for (int worker = 0; worker < WORKERS; worker++) {
      if (fork() == 0) count_in_shared_memory(stage, variant & 1, variant & 2);
    }
    for (int status = 0; wait(&status) > 0;) assert_int_equal(status, 0);
    assert_int_equal(stage->steps, 2 * WORKERS * ROUNDS);
  }
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_private_mutex_in_shared_memory_excludes_by_try_lock_and_timed_lock),
      CASE(an_unlocked_lock_may_be_moved),
      CASE(a_condition_may_be_saved_and_restored),
      CASE(a_condition_may_be_restored_after_a_wait_has_timed_out),
      CASE(an_unlocked_lock_may_be_kept_in_a_file_for_later_processes),
  };
  CHECK(argc >= 2);
  arguments = argv;
  choose_locks(argv[1]);
  return argc == 2 ? RUN_TESTS(tests) : use_file();
}
