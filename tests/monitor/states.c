#include "states.h"

maker_t *const makers[MAKERS] = {fresh_monitor, thin_monitor, fat_monitor, deflated_monitor};

lock2_monitor_t *fresh_monitor(void) {
  static lock2_monitor_t supply[4096];
  static uint32_t used;
  const uint32_t count = lock2_atomic_add_u32(&used, 1);
  CHECK(count <= COUNT_OF(supply));
  return &supply[count - 1];
}

lock2_monitor_t *thin_monitor(void) {
  lock2_monitor_t *monitor = fresh_monitor();
  lock2_monitor_allow_bias(false);
  visit(monitor);
  lock2_monitor_allow_bias(true);
  return monitor;
}

lock2_monitor_t *fat_monitor(void) {
  lock2_monitor_t *monitor = thin_monitor();
  inflate(monitor);
  return monitor;
}

lock2_monitor_t *deflated_monitor(void) {
  lock2_monitor_t *monitor = fat_monitor();
  lock2_monitor_deflate_idle();
  return monitor;
}

bool can_bias(void) {
  lock2_monitor_t monitor = LOCK2_MONITOR_INIT;
  visit(&monitor);
  return state_of(&monitor) == LOCK2_MONITOR_BIASED;
}

lock2_monitor_state_t state_of(const lock2_monitor_t *monitor) { return lock2_monitor_inspect(monitor).state; }

void enter(lock2_monitor_t *monitor) { CHECK(lock2_monitor_enter(monitor) == 0); }

void leave(lock2_monitor_t *monitor) { CHECK(lock2_monitor_exit(monitor) == 0); }

void visit(void *monitor) {
  enter(monitor);
  leave(monitor);
}

void inflate(void *monitor) {
  const struct timespec past = {0, 0};
  enter(monitor);
  const int error = lock2_monitor_wait_until(monitor, LOCK2_CLOCK_MONOTONIC, &past);
  CHECK(error == ETIMEDOUT || error == 0);
  leave(monitor);
}

void use_many_fresh_monitors(void *unused) {
  (void)unused;
  for (uint32_t used = 0; used <= 1U << 20 && !can_bias();) used++;
}

static void clear_if_open(void *argument) {
  lock2_monitor_t **monitor = argument;
  if (!lock2_monitor_try_enter(*monitor)) return;
  leave(*monitor);
  *monitor = NULL;
}

bool is_open_to_others(lock2_monitor_t *monitor) {
  run_threads(1, clear_if_open, &monitor);
  return monitor == NULL;
}

static void hold(void *argument) {
  holder_t *holder = argument;
  holder->name = lock2_monitor_thread();
  enter(holder->monitor);
  event_set(&holder->inside);
  event_wait(&holder->may_exit);
  leave(holder->monitor);
}

void start_holder(holder_t *holder, lock2_monitor_t *monitor) {
  *holder = (holder_t){.monitor = monitor};
  holder->thread = start_thread(hold, holder);
  event_wait(&holder->inside);
}

void finish_holder(holder_t *holder) {
  event_set(&holder->may_exit);
  join_thread(holder->thread);
}
