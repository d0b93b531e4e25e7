/* However a program finds a function, one lock meets one implementation. */
#include <dlfcn.h>

#include "harness.h"

typedef int function_t(void *lock);

static function_t *as_function(void *address) {
  CHECK(address != NULL);
  return (function_t *)address;
}

static void expect_one_mutex(function_t *lock) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  assert_int_equal(lock(&mutex), 0);
  assert_int_equal(pthread_mutex_trylock(&mutex), EBUSY);
  assert_int_equal(pthread_mutex_unlock(&mutex), 0);
  assert_int_equal(lock(&mutex), 0);
}

static void expect_one_condition(function_t *signal) {
  flag_t flag = {0};
  const pthread_t waiter = start_asleep(await_flag, &flag);
  assert_int_equal(pthread_mutex_lock(&flag.mutex), 0);
  flag.raised = true;
  assert_int_equal(signal(&flag.cond), 0);
  assert_int_equal(pthread_mutex_unlock(&flag.mutex), 0);
  join_thread(waiter);
}

TEST(a_deep_bound_plugin_shares_locks_with_the_program) {
  void *plugin = dlopen(getenv("PLUGIN"), RTLD_LAZY | RTLD_DEEPBIND);
  assert_true(plugin != NULL);
  expect_one_mutex(as_function(dlsym(plugin, "plugin_lock")));
  expect_one_condition(as_function(dlsym(plugin, "plugin_signal")));
}

TEST(functions_from_libcs_handle_share_locks_with_the_program) {
  void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
  expect_one_mutex(as_function(dlsym(libc, "pthread_mutex_lock")));
  expect_one_mutex(as_function(dlsym(libc, "mtx_lock")));
  expect_one_condition(as_function(dlsym(libc, "pthread_cond_broadcast")));
}

#ifdef __x86_64__
#define OLDEST "GLIBC_2.2.5"
#else
#define OLDEST "GLIBC_2.17"
#endif

/* Declares old_NAME, bound as in a program that was linked against the oldest glibc. */
#define IMPORT_OLD(name, ...)  \
  int old_##name(__VA_ARGS__); \
  __asm__(".symver old_" #name ", " #name "@" OLDEST)

IMPORT_OLD(pthread_mutex_trylock, void *mutex);
IMPORT_OLD(pthread_rwlock_wrlock, void *rwlock);
IMPORT_OLD(pthread_cond_init, void *cond, const pthread_condattr_t *attributes);
IMPORT_OLD(pthread_cond_wait, void *cond, pthread_mutex_t *mutex);
IMPORT_OLD(pthread_cond_timedwait, void *cond, pthread_mutex_t *mutex, const struct timespec *time);
IMPORT_OLD(pthread_cond_signal, void *cond);
IMPORT_OLD(pthread_cond_broadcast, void *cond);
IMPORT_OLD(pthread_cond_destroy, void *cond);

TEST(old_versions_and_aliases_share_locks_with_the_new) {
  expect_one_mutex(old_pthread_mutex_trylock);
  expect_one_mutex(as_function(dlvsym(RTLD_DEFAULT, "__pthread_mutex_lock", OLDEST)));
  expect_one_mutex(as_function(dlvsym(RTLD_DEFAULT, "mtx_lock", "GLIBC_2.28")));
  function_t *writers[] = {old_pthread_rwlock_wrlock,
                           as_function(dlvsym(RTLD_DEFAULT, "__pthread_rwlock_wrlock", OLDEST))};
  for (size_t index = 0; index < COUNT_OF(writers); index++) {
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    assert_int_equal(writers[index](&rwlock), 0);
    assert_int_equal(pthread_rwlock_rdlock(&rwlock), EDEADLK);
  }
}

static void await_old_flag(void *argument) {
  flag_t *flag = argument;
  CHECK(pthread_mutex_lock(&flag->mutex) == 0);
  CHECK(old_pthread_cond_timedwait(&flag->cond, &flag->mutex, &(struct timespec){0}) == ETIMEDOUT);
  while (!flag->raised) CHECK(old_pthread_cond_wait(&flag->cond, &flag->mutex) == 0);
  CHECK(pthread_mutex_unlock(&flag->mutex) == 0);
}

TEST(the_oldest_condition_works_within_its_own_size) {
  function_t *wakers[] = {old_pthread_cond_signal, old_pthread_cond_broadcast,
                          as_function(dlvsym(RTLD_DEFAULT, "pthread_cond_signal", OLDEST))};
  for (size_t index = 0; index < COUNT_OF(wakers); index++) {
    flag_t flag = {0};
    poison(&flag.cond, sizeof flag.cond);
    assert_int_equal(old_pthread_cond_init(&flag.cond, NULL), 0);
    assert_int_equal(wakers[index](&flag.cond), 0);
    const pthread_t waiter = start_asleep(await_old_flag, &flag);
    AWAIT(pthread_mutex_trylock(&flag.mutex) == 0);
    flag.raised = true;
    CHECK(wakers[index](&flag.cond) == 0 && pthread_mutex_unlock(&flag.mutex) == 0);
    join_thread(waiter);
    assert_int_equal(old_pthread_cond_destroy(&flag.cond), 0);
#ifdef __x86_64__
    assert_true(is_poisoned((char *)&flag.cond + sizeof(void *), sizeof flag.cond - sizeof(void *)));
#endif
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_deep_bound_plugin_shares_locks_with_the_program),
      CASE(functions_from_libcs_handle_share_locks_with_the_program),
      CASE(old_versions_and_aliases_share_locks_with_the_new),
      CASE(the_oldest_condition_works_within_its_own_size),
  };
  return RUN_TESTS(tests);
}
