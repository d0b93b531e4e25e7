/* Threads that a garbage collector stops in a signal handler, wherever they are. */
#include <semaphore.h>

#include "cast.h"

static sem_t stopped;
static sem_t resumed;
static atomic_int in_handler;
static event_t is_over;

static void stay_in_handler(int number) {
  (void)number;
  const int saved = errno;
  in_handler++;
  CHECK(sem_post(&stopped) == 0 && sem_wait(&resumed) == 0);
  in_handler--;
  errno = saved;
}

static void stop_in_handler(const actor_t *actors, size_t count) {
  for (size_t index = 0; index < count; index++) CHECK(pthread_kill(actors[index].thread, SIGUSR1) == 0);
  for (size_t index = 0; index < count; index++) CHECK(sem_wait(&stopped) == 0);
}

static void resume_all(void) {
  for (int left = in_handler; left > 0; left--) CHECK(sem_post(&resumed) == 0);
  AWAIT(in_handler == 0);
}

static void mutate(void *stage) {
  for (uint64_t seed = (uint64_t)gettid(); !event_is_set(&is_over);) {
    const role_t role = random_below(&seed, 2) == 0 ? WRITER : READER;
    hold(stage, role);
    for (const int64_t end = now_ns() + random_below(&seed, 30 * MICROSECOND); now_ns() < end;) continue;
    release(stage, role);
    if (random_below(&seed, 2) == 0) sleep_ns(10 * MICROSECOND);
  }
}

static void poll_with_timeouts(void *argument) {
  stage_t *stage = argument;
  for (uint64_t seed = (uint64_t)gettid(); !event_is_set(&is_over);) {
    const struct timespec soon = time_in(CLOCK_MONOTONIC, random_below(&seed, 100 * MICROSECOND));
    if (take(stage->kind->exclusive, &stage->lock, &soon) != 0) continue;
    if (stage->kind->wait != NULL) stage->kind->wait(&stage->lock, &soon);
    release(stage, WRITER);
  }
}

/* The collector holds the lock as it stops them, so they are all waiters or unlockers that have released. It takes
 * the lock again, with one thread that never stops, and then alone. A lock that is kept for the stopped may make it
 * sleep at first, but not every time. */
static void collect_among(const kind_t *kind, thread_function_t *mutator) {
  stage_t stage;
  actor_t mutators[3];
  open_stage(&stage, kind);
  is_over = (event_t){0};
  for (size_t index = 0; index < COUNT_OF(mutators); index++) start_actor(&mutators[index], mutator, &stage);
  for (int pause = 0; pause < 60; pause++) {
    sleep_ns(200 * MICROSECOND);
    hold(&stage, WRITER);
    stop_in_handler(mutators, COUNT_OF(mutators));
    const pthread_t helper = start_thread(pause % 2 == 0 ? pass_writing : pass_reading, &stage);
    if (pause % 4 < 2) sleep_ns(200 * MICROSECOND);
    release(&stage, WRITER);
    pass_writing(&stage);
    join_thread(helper);
    if (kind->notify != NULL) kind->notify(&stage.lock, pause % 2 == 0);

    const long sleeps = sleeps_so_far(gettid());
    for (int round = 0; round < 100; round++) (round % 2 == 0 ? pass_writing : pass_reading)(&stage);
    if (sleeps_so_far(gettid()) - sleeps >= 10) check_failed(__FILE__, __LINE__, kind->name);
    resume_all();
  }
  event_set(&is_over);
  join_actors(mutators, COUNT_OF(mutators));
  check_usable(&stage);
}

/* glibc hands its rwlock to a waiting writer, stopped or not. */
TEST(the_lock_stays_usable_while_the_world_is_stopped) {
  EACH_KIND {
    if (kind == kinds || !is_glibc()) collect_among(kind, mutate);
  }
}

/* A waiter that is timing out can hold the inner lock of glibc's condition. */
TEST(it_stays_usable_while_threads_that_poll_with_timeouts_are_stopped) {
  if (is_glibc()) skip();
  EACH_KIND { collect_among(kind, poll_with_timeouts); }
}

TEST(a_signal_goes_to_the_waiter_that_can_run) {
  for (size_t victim = 0; victim < 2; victim++) {
    stage_t stage;
    actor_t waiters[2];
    open_stage(&stage, kinds);
    for (size_t index = 0; index < COUNT_OF(waiters); index++) {
      start_actor(&waiters[index], pass_once_open, &stage);
      await_actors(&waiters[index], 1, DEEP);
    }
    stop_in_handler(&waiters[victim], 1);
    notify_open(&stage, false);
    join_thread(waiters[1 - victim].thread);
    resume_all();
    notify_open(&stage, false);
    join_thread(waiters[victim].thread);
  }
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      CASE(the_lock_stays_usable_while_the_world_is_stopped),
      CASE(it_stays_usable_while_threads_that_poll_with_timeouts_are_stopped),
      CASE(a_signal_goes_to_the_waiter_that_can_run),
  };
  CHECK(argc == 2 && sem_init(&stopped, 0, 0) == 0 && sem_init(&resumed, 0, 0) == 0);
  choose_locks(argv[1]);
  on_signal(SIGUSR1, stay_in_handler);
  return RUN_TESTS(tests);
}
