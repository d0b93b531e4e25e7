/* Walks an object's monitor through its life, and prints a snapshot at each step. */
#define _POSIX_C_SOURCE 200809L
#include <lock2/monitor.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

static lock2_monitor_t object;

static void show(const char *step) {
  const lock2_monitor_snapshot_t snapshot = lock2_monitor_inspect(&object);
  char line[LOCK2_MONITOR_LINE];
  lock2_monitor_format(&snapshot, line, sizeof line);
  printf("%-24s %s\n", step, line);
}

static void *hold_until_wanted(void *unused) {
  lock2_monitor_enter(&object);
  while (lock2_monitor_inspect(&object).entering == 0) sched_yield();
  lock2_monitor_exit(&object);
  return unused;
}

int main(void) {
  show("fresh:");

  pthread_t helper;
  if (pthread_create(&helper, NULL, hold_until_wanted, NULL) != 0) {
    fputs("life_cycle: cannot start a thread\n", stderr);
    return 1;
  }
  while (lock2_monitor_inspect(&object).owner == 0) sched_yield();
  show("held by a helper:");

  lock2_monitor_enter(&object);
  pthread_join(helper, NULL);
  show("taken after waiting:");

  lock2_monitor_exit(&object);
  show("released:");

  lock2_monitor_deflate_idle();
  show("deflated:");
  return 0;
}
