/* Loads two plugins that each link the static library, and has them share locks, also once the first is unloaded. */
#define _POSIX_C_SOURCE 200809L
#include <dlfcn.h>
#include <unistd.h>

#include "child.h"
#include "internals.h"
#include "plugin.h"

enum { ROUNDS = 20000, TURNS = 500 };

static lock2_mutex_t mutex;
static lock2_cond_t cond;
static lock2_rwlock_t rwlock;
static long under_mutex;
static long under_rwlock[2];
static unsigned turn;
static uint32_t players;

static const plugin_t *plugin_in(void *library) {
  CHECK(library != NULL);
  const plugin_t *plugin = dlsym(library, "plugin");
  CHECK(plugin != NULL);
  return plugin;
}

static void add_under_mutex(void *argument) {
  const plugin_t *plugin = argument;
  plugin->lock(&mutex);
  under_mutex++;
  plugin->unlock(&mutex);
}

static void write_pair(void *argument) {
  const plugin_t *plugin = argument;
  plugin->wrlock(&rwlock);
  under_rwlock[0]++;
  under_rwlock[1]++;
  plugin->wrunlock(&rwlock);
}

static void use_every_lock(void *argument) {
  const plugin_t *plugin = argument;
  const unsigned me = lock2_atomic_add_u32(&players, 1) % 2;
  for (int round = 0; round < TURNS; round++) {
    plugin->lock(&mutex);
    while (turn % 2 != me) plugin->wait(&cond, &mutex);
    turn++;
    plugin->broadcast(&cond);
    plugin->unlock(&mutex);
  }
  for (int round = 0; round < ROUNDS; round++) {
    add_under_mutex(argument);
    if (round % 100 == 0) write_pair(argument);
    plugin->rdlock(&rwlock);
    CHECK(under_rwlock[0] == under_rwlock[1]);
    plugin->rdunlock(&rwlock);
  }
}

static void check_exclusion(const plugin_t *one, const plugin_t *other) {
  under_mutex = under_rwlock[0] = under_rwlock[1] = turn = 0;
  const pthread_t threads[] = {start_thread(use_every_lock, (void *)one), start_thread(use_every_lock, (void *)other)};
  join_threads(threads, COUNT_OF(threads));
  CHECK(under_mutex == 2L * ROUNDS && under_rwlock[0] == 2 * ROUNDS / 100 && turn == 2 * TURNS);
}

static void check_that_one_wakes_the_other(const plugin_t *holder, const plugin_t *waiter) {
  holder->lock(&mutex);
  const pthread_t thread = start_thread(add_under_mutex, (void *)waiter);
  AWAIT(waiter->counters().parks >= 2); /* Its nap is over. */
  CHECK(under_mutex == 0);
  holder->unlock(&mutex);
  join_thread(thread);
  CHECK(under_mutex == 1);
  CHECK(holder->counters().parks == 0); /* So there really are two copies. */
}

/* Leaves a read hold that shows only in the shared table, and not in the lock's count of readers. */
static void take_read_lock(const plugin_t *plugin) {
  plugin->rdlock(&rwlock);
  CHECK(counted_readers(&rwlock) == 0);
}

static void check_that_a_writer_waits_for_the_reader(const plugin_t *writer, const plugin_t *releaser) {
  CHECK(!writer->trywrlock(&rwlock));
  const long before = under_rwlock[0];
  const pthread_t thread = start_thread(write_pair, (void *)writer);
  sleep_ns(20 * MILLISECOND);
  CHECK(under_rwlock[0] == before);
  releaser->rdunlock(&rwlock);
  join_thread(thread);
  CHECK(under_rwlock[0] == before + 1);
}

int main(int argc, char **argv) {
  CHECK(argc == 3);
  watchdog("the plugins hang", 4 * PATIENCE);
  /* Global, so that the second would bind to anything that the first exported. */
  void *first_library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
  const plugin_t *first = plugin_in(first_library);
  const plugin_t *second = plugin_in(dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL));

  check_that_one_wakes_the_other(first, second);
  take_read_lock(first);
  check_that_a_writer_waits_for_the_reader(second, first);
  take_read_lock(second);
  check_that_a_writer_waits_for_the_reader(first, second);
  check_exclusion(first, second);

  take_read_lock(first);
  first->lock(&mutex);
  CHECK(dlclose(first_library) == 0);
#ifdef __GLIBC__ /* musl never unloads. */
  CHECK(dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) == NULL);
#endif
  second->unlock(&mutex);
  check_that_a_writer_waits_for_the_reader(second, second);
  check_exclusion(second, second);
  CHECK(child_succeeds(fork, add_under_mutex, (void *)second)); /* No fork handler of the first is left. */

  check_exclusion(plugin_in(dlopen(argv[1], RTLD_NOW)), second);
  return 0;
}
