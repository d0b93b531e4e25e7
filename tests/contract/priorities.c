/* Real-time threads on one CPU. Without the right to use SCHED_FIFO, it is skipped. */
#include <sched.h>

#include "cast.h"

enum { LOW = 1, MIDDLE = 10, HIGH = 20, SKIPPED = 77 };

static bool take_priority(int priority) {
  return pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){.sched_priority = priority}) == 0;
}

static stage_t stage;
static int order[6];
static size_t served;

static void note_turn(int priority) {
  order[served++] = priority;
  release(&stage, WRITER);
}

static void wait_for_lock(void *priority) {
  CHECK(take_priority(*(int *)priority));
  hold(&stage, WRITER);
  note_turn(*(int *)priority);
}

static void wait_for_signal(void *priority) {
  CHECK(take_priority(*(int *)priority));
  hold(&stage, WRITER);
  CHECK(stage.kind->wait(&stage.lock, NULL) == 0);
  note_turn(*(int *)priority);
}

static void line_up(actor_t *actors, thread_function_t *wait, state_t state) {
  static int priorities[COUNT_OF(order)] = {3, 5, 2, 7, 4, 6};
  served = 0;
  for (size_t index = 0; index < COUNT_OF(order); index++) {
    start_actor(&actors[index], wait, &priorities[index]);
    await_actors(&actors[index], 1, state);
  }
}

static void check_order(const actor_t *actors) {
  join_actors(actors, COUNT_OF(order));
  for (size_t index = 0; index < COUNT_OF(order); index++) assert_int_equal(order[index], 7 - index);
}

/* The unlocker is below the sleepers or above them. */
TEST(an_unlock_wakes_the_highest_priority_first) {
  EACH_KIND for (int variant = 0; variant < 4; variant++) {
    actor_t actors[COUNT_OF(order)];
    CHECK(take_priority(variant & 1 ? HIGH : LOW));
    open_stage(&stage, kind);
    hold(&stage, WRITER);
    line_up(actors, wait_for_lock, variant & 2 ? DEEP : NAPPING);
    release(&stage, WRITER);
    check_order(actors);
  }
}

TEST(a_signal_wakes_the_highest_priority_first) {
  actor_t actors[COUNT_OF(order)];
  CHECK(take_priority(HIGH));
  open_stage(&stage, kinds);
  line_up(actors, wait_for_signal, DEEP);
  for (size_t index = 0; index < COUNT_OF(order); index++) {
    kinds->notify(&stage.lock, false);
    await_actors(actors, COUNT_OF(order), DEEP);
  }
  check_order(actors);
}

static event_t is_over;

static void pass_at_low_priority(void *unused) {
  (void)unused;
  CHECK(take_priority(LOW));
  pass_writing(&stage);
}

/* It gives up before the kernel's throttling would let anybody else in. */
static void hog_the_cpu(void *unused) {
  (void)unused;
  CHECK(take_priority(MIDDLE));
  for (const int64_t end = now_ns() + 800 * MILLISECOND; !event_is_set(&is_over) && now_ns() < end;) continue;
}

/* glibc hands its rwlock from one writer to the next. */
TEST(nobody_waits_for_a_waiter_that_cannot_get_the_cpu) {
  CHECK(take_priority(HIGH));
  EACH_KIND {
    actor_t waiter;
    actor_t hog;
    if (kind != kinds && is_glibc()) continue;
    is_over = (event_t){0};
    open_stage(&stage, kind);
    hold(&stage, WRITER);
    start_actor(&waiter, pass_at_low_priority, NULL);
    await_actors(&waiter, 1, DEEP);
    start_actor(&hog, hog_the_cpu, NULL);
    for (int round = 0; round < 10; round++) {
      sleep_ns(MILLISECOND);
      release(&stage, WRITER);
      hold(&stage, WRITER);
    }
    const bool overtook = stage.passed == 0 && !event_is_set(&hog.done);
    event_set(&is_over);
    release(&stage, WRITER);
    join_thread(hog.thread);
    join_thread(waiter.thread);
    assert_true(overtook);
  }
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      CASE(an_unlock_wakes_the_highest_priority_first),
      CASE(a_signal_wakes_the_highest_priority_first),
      CASE(nobody_waits_for_a_waiter_that_cannot_get_the_cpu),
  };
  CHECK(argc == 2);
  choose_locks(argv[1]);
  arm_watchdog(NULL); /* Its thread is to keep every CPU. */
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
  return take_priority(HIGH) ? RUN_TESTS(tests) : SKIPPED;
}
