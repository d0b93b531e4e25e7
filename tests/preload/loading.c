/* The start and end of a process. Each test runs this program again, for one scenario, in another environment. */
#include <dlfcn.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

#include "harness.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int (*volatile bound_at_load)(pthread_mutex_t *) = pthread_mutex_trylock;

static void use_locks(void) {
  pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
  contend_for_mutex(&mutex);
  contend_for_rwlock(&rwlock);
  EACH_PAIRING {
    flag_t flag;
    init_flag(&flag, pairing);
    const pthread_t waiter = start_thread(await_flag, &flag);
    sleep_ns(MILLISECOND);
    raise_flag(&flag);
    join_thread(waiter);
  }
}

static void use_locks_as_preloaded(void) {
  CHECK(is_replaced() == is_preloaded());
  use_locks();
}

static bool is_in_preload(void *function) {
  Dl_info object;
  CHECK(dladdr(function, &object));
  return strstr(object.dli_fname, "liblock2") != NULL;
}

/* The calls do not even pass through the preload, and so cost nothing more. */
static void use_glibcs_locks(void) {
  CHECK(!is_replaced() && !is_in_preload(bound_at_load) && !is_in_preload(dlsym(RTLD_DEFAULT, "pthread_mutex_lock")));
  use_locks();
}

static void release_early_lock(void) {
  pthread_mutex_t *locked_early = dlsym(RTLD_DEFAULT, "locked_early");
  CHECK(locked_early != NULL && pthread_mutex_trylock(locked_early) == EBUSY);
  CHECK(pthread_mutex_unlock(locked_early) == 0);
  contend_for_mutex(locked_early);
  use_locks_as_preloaded();
}

static void use_jemalloc(void) {
  CHECK(dlsym(RTLD_DEFAULT, "mallctl") != NULL);
  use_locks_as_preloaded();
}

/* What C++ compilers call to register a thread_local's destructor. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library); /* NOLINT(bugprone-reserved-*) */

static atomic_int destructors_run;

static void destruct(void *unused) {
  (void)unused;
  use_locks();
  destructors_run++;
}

static void register_destructors(void *unused) {
  (void)unused;
  pthread_key_t key;
  CHECK(pthread_key_create(&key, destruct) == 0 && pthread_setspecific(key, &mutex) == 0);
  CHECK(__cxa_thread_atexit_impl(destruct, NULL, &mutex) == 0);
}

static void report_destructors(void) {
  destruct(NULL);
  fprintf(stderr, "%d", destructors_run);
}

static void lock_in_destructors(void) {
  CHECK(atexit(report_destructors) == 0);
  join_thread(start_thread(register_destructors, NULL));
}

typedef struct shared {
  flag_t flag;
  pthread_rwlock_t rwlock;
} shared_t;

static void be_peer(void) {
  shared_t *shared = map_peer_memory(sizeof *shared);
  CHECK(!is_replaced() && pthread_rwlock_tryrdlock(&shared->rwlock) == EBUSY);
  raise_flag(&shared->flag);
  pass_as_writer(&shared->rwlock);
}

static int wrapped_calls(void) {
  const int *calls = dlsym(RTLD_DEFAULT, "wrapped_calls");
  CHECK(calls != NULL);
  return *calls;
}

static void use_wrapped_locks(void) {
  int (*const looked_up)(pthread_mutex_t *) = (int (*)(pthread_mutex_t *))dlsym(RTLD_DEFAULT, "pthread_mutex_trylock");
  const int before = wrapped_calls();
  CHECK(pthread_mutex_trylock(&mutex) == 0 && bound_at_load(&mutex) == EBUSY && looked_up(&mutex) == EBUSY);
  CHECK(wrapped_calls() == before + 3 && pthread_mutex_unlock(&mutex) == 0);
  use_locks_as_preloaded();
}

/* The deadline is years ahead of the kernel's clock, unless libfaketime gets to translate it. */
static void time_out_in_the_future(void) {
  flag_t flag = {0};
  const struct timespec soon = time_in(CLOCK_REALTIME, 20 * MILLISECOND);
  struct timespec real;
  CHECK(syscall(SYS_clock_gettime, CLOCK_REALTIME, &real) == 0 && soon.tv_sec > real.tv_sec + 1000000);
  CHECK(pthread_cond_init(&flag.cond, NULL) == 0 && pthread_mutex_lock(&flag.mutex) == 0);
  CHECK(pthread_cond_timedwait(&flag.cond, &flag.mutex, &soon) == ETIMEDOUT);
  sem_t semaphore;
  CHECK(sem_init(&semaphore, 0, 0) == 0 && sem_timedwait(&semaphore, &soon) == -1 && errno == ETIMEDOUT);
  use_locks_as_preloaded();
}

static void (*const scenarios[])(void) = {use_locks_as_preloaded, use_glibcs_locks,      release_early_lock,
                                          use_jemalloc,           lock_in_destructors,   be_peer,
                                          use_wrapped_locks,      time_out_in_the_future};

typedef struct launch {
  void (*scenario)(void);
  const char *before;  /* Libraries to preload ahead of this process's, */
  const char *after;   /* and behind them. */
  bool alone;          /* Leaves this process's out. */
  const char *setting; /* NAME=VALUE */
} launch_t;

static const char *or_empty(const char *text) { return text == NULL ? "" : text; }

static void execute(void *argument) {
  const launch_t *launch = argument;
  char index[] = "0";
  while (scenarios[index[0] - '0'] != launch->scenario) index[0]++;
  char *preloads = NULL;
  CHECK(asprintf(&preloads, "LD_PRELOAD=%s %s %s", or_empty(launch->before),
                 launch->alone ? "" : or_empty(getenv("LD_PRELOAD")), or_empty(launch->after)) > 0);
  execle("/proc/self/exe", "loading", index, NULL, (const char *[]){preloads, launch->setting, NULL});
  CHECK(!"exec");
}

/* Expects success, and returns what went to stderr. */
static const char *errors_of(launch_t launch) {
  static child_t child;
  child = run_child(fork, execute, &launch);
  if (child.exit_code != 0) fail_msg("exit code %d, signal %d: %s", child.exit_code, child.signal, child.errors);
  return child.errors;
}

static void expect_one_line_if_preloaded(const char *errors, const char *part) {
  if (is_preloaded()) {
    assert_non_null(strstr(errors, part));
    assert_string_equal(strchr(errors, '\n'), "\n");
  } else {
    assert_string_equal(errors, "");
  }
}

TEST(nothing_is_printed) { assert_string_equal(errors_of((launch_t){.scenario = use_locks_as_preloaded}), ""); }

TEST(the_spin_setting_is_read) {
  assert_string_equal(errors_of((launch_t){.scenario = use_locks_as_preloaded, .setting = "LOCK2_SPIN=go"}), "");
  expect_one_line_if_preloaded(errors_of((launch_t){.scenario = use_locks_as_preloaded, .setting = "LOCK2_SPIN=fast"}),
                               "LOCK2_SPIN");
}

TEST(locks_work_in_an_earlier_constructor_and_inside_malloc) {
  assert_string_equal(errors_of((launch_t){.scenario = release_early_lock, .before = getenv("EARLY")}), "");
  assert_string_equal(errors_of((launch_t){.scenario = release_early_lock, .after = getenv("EARLY")}), "");
}

TEST(locks_call_no_function_that_another_library_has_wrapped) {
  assert_string_equal(errors_of((launch_t){.scenario = use_locks_as_preloaded, .before = getenv("WRAPPERS")}), "");
}

TEST(a_wrapper_of_the_lock_functions_gets_the_calls_on_either_side) {
  const char *wrapper = getenv("LOCK_WRAPPER");
  assert_string_equal(errors_of((launch_t){.scenario = use_wrapped_locks, .before = wrapper}), "");
  assert_string_equal(errors_of((launch_t){.scenario = use_wrapped_locks, .after = wrapper}), "");
  assert_string_equal(
      errors_of((launch_t){.scenario = use_wrapped_locks, .after = wrapper, .setting = "LD_BIND_NOW=1"}), "");
}

TEST(a_later_wrapper_that_has_started_first_is_bypassed_with_one_line) {
  char *after = NULL;
  assert_true(asprintf(&after, "%s %s", getenv("LOCK_WRAPPER"), getenv("EARLY")) > 0);
  expect_one_line_if_preloaded(errors_of((launch_t){.scenario = release_early_lock, .after = after}),
                               "put it before lock2 in LD_PRELOAD");
  free(after);
}

TEST(faketime_may_be_preloaded_on_either_side) {
  const char *faketime = "/usr/$LIB/faketime/libfaketime.so.1";
  const char *setting = "FAKETIME=+5y";
  assert_string_equal(errors_of((launch_t){.scenario = time_out_in_the_future, .before = faketime, .setting = setting}),
                      "");
  assert_string_equal(errors_of((launch_t){.scenario = time_out_in_the_future, .after = faketime, .setting = setting}),
                      "");
}

TEST(jemalloc_may_be_preloaded_on_either_side) {
  assert_string_equal(errors_of((launch_t){.scenario = use_jemalloc, .before = "libjemalloc.so.2"}), "");
  assert_string_equal(errors_of((launch_t){.scenario = use_jemalloc, .after = "libjemalloc.so.2"}), "");
}

TEST(locks_work_in_thread_destructors_and_at_exit) {
  assert_string_equal(errors_of((launch_t){.scenario = lock_in_destructors}), "3");
}

static void run_peer(void *unused) {
  (void)unused;
  CHECK(child_succeeds(fork, execute, &(launch_t){.scenario = be_peer, .alone = true}));
}

TEST(shared_locks_work_with_a_process_that_is_not_preloaded) {
  shared_t *shared = create_peer_memory(sizeof *shared);
  init_mutex(&shared->flag.mutex, SHARED);
  init_cond(&shared->flag.cond, true, CLOCK_REALTIME);
  init_rwlock(&shared->rwlock, true, PTHREAD_RWLOCK_DEFAULT_NP);
  assert_int_equal(pthread_rwlock_wrlock(&shared->rwlock), 0);
  const pthread_t peer = start_thread(run_peer, NULL);
  await_flag(&shared->flag);
  assert_int_equal(pthread_rwlock_unlock(&shared->rwlock), 0);
  join_thread(peer);
}

/* Returns a descriptor of a copy in memory, which children inherit, and its path. */
static int copy_file(const char *from, char path[static 32]) {
  const int original = open(from, O_RDONLY);
  const int copy = memfd_create("copy", 0);
  CHECK(sendfile(copy, original, NULL, INT32_MAX) > 0 && close(original) == 0);
  snprintf(path, 32, "/proc/self/fd/%d", copy);
  return copy;
}

TEST(a_second_copy_of_the_preload_does_no_harm) {
  if (!is_preloaded()) skip();
  char path[32];
  copy_file(or_empty(getenv("LD_PRELOAD")), path);
  assert_string_equal(errors_of((launch_t){.scenario = use_locks_as_preloaded, .before = path}), "");
}

/* The other libc is a copy of this one whose description of its threads, for debuggers, is off by one field. */
TEST(an_unknown_libc_keeps_its_locks_after_one_line) {
  const uint32_t *field = dlvsym(RTLD_DEFAULT, "_thread_db_pthread_tid", "GLIBC_PRIVATE");
  Dl_info libc;
  assert_true(dladdr(field, &libc));
  char path[32];
  const int copy = copy_file(libc.dli_fname, path);
  const off_t position = (const char *)&field[2] - (const char *)libc.dli_fbase;
  uint32_t offset = 0;
  CHECK(pread(copy, &offset, sizeof offset, position) == sizeof offset && offset == field[2]);
  offset += sizeof(pid_t);
  CHECK(pwrite(copy, &offset, sizeof offset, position) == sizeof offset);
  expect_one_line_if_preloaded(errors_of((launch_t){.scenario = use_glibcs_locks, .after = path}),
                               "leaving locks to libc");
}

int main(int count, char **arguments) {
  if (count == 2) {
    scenarios[arguments[1][0] - '0']();
    return 0;
  }
  const struct CMUnitTest tests[] = {
      CASE(nothing_is_printed),
      CASE(the_spin_setting_is_read),
      CASE(locks_work_in_an_earlier_constructor_and_inside_malloc),
      CASE(locks_call_no_function_that_another_library_has_wrapped),
      CASE(a_wrapper_of_the_lock_functions_gets_the_calls_on_either_side),
      CASE(a_later_wrapper_that_has_started_first_is_bypassed_with_one_line),
      CASE(faketime_may_be_preloaded_on_either_side),
      CASE(jemalloc_may_be_preloaded_on_either_side),
      CASE(locks_work_in_thread_destructors_and_at_exit),
      CASE(shared_locks_work_with_a_process_that_is_not_preloaded),
      CASE(a_second_copy_of_the_preload_does_no_harm),
      CASE(an_unknown_libc_keeps_its_locks_after_one_line),
  };
  return RUN_TESTS(tests);
}
