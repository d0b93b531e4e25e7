/* Semaphores, barriers and spin locks. */
#include <dlfcn.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>

#include "harness.h"

enum { ROUNDS = 2000 };

static int wait_until(sem_t *semaphore, clockid_t clock, int64_t nanoseconds) {
  const struct timespec deadline = time_in(clock, nanoseconds);
  return clock == CLOCK_REALTIME ? sem_timedwait(semaphore, &deadline) : sem_clockwait(semaphore, clock, &deadline);
}

static int wait_on_realtime(sem_t *semaphore) { return wait_until(semaphore, CLOCK_REALTIME, PATIENCE); }

static int wait_on_monotonic(sem_t *semaphore) { return wait_until(semaphore, CLOCK_MONOTONIC, PATIENCE); }

static int (*const ways_to_wait[])(sem_t *) = {sem_wait, wait_on_realtime, wait_on_monotonic};
#define EACH_WAY for (size_t way = 0; way < COUNT_OF(ways_to_wait); way++)

typedef struct attempt {
  size_t way;
  sem_t semaphore;
  int result;
  int error;
} attempt_t;

static void try_to_get_permit(void *argument) {
  attempt_t *attempt = argument;
  errno = EDOM;
  attempt->result = ways_to_wait[attempt->way](&attempt->semaphore);
  attempt->error = errno;
}

static int permits_of(sem_t *semaphore) {
  int permits = -1;
  CHECK(sem_getvalue(semaphore, &permits) == 0);
  return permits;
}

static void try_already_cancelled(void *attempt) {
  CHECK(pthread_cancel(pthread_self()) == 0);
  try_to_get_permit(attempt);
}

TEST(sem_wait_acts_on_a_pending_cancellation_and_leaves_a_free_permit) {
  attempt_t attempt = {0};
  CHECK(sem_init(&attempt.semaphore, 0, 1) == 0);
  assert_true(was_cancelled(start_thread(try_already_cancelled, &attempt)));
  assert_int_equal(permits_of(&attempt.semaphore), 1);
}

TEST(a_thread_that_sleeps_on_a_semaphore_can_be_cancelled) {
  EACH_WAY {
    attempt_t attempt = {.way = way};
    CHECK(sem_init(&attempt.semaphore, 0, 0) == 0);
    const pthread_t waiter = start_asleep(try_to_get_permit, &attempt);
    assert_int_equal(pthread_cancel(waiter), 0);
    assert_true(was_cancelled(waiter));
  }
}

static sem_t *posted_by_handler;

static void post_if_asked(int number) {
  (void)number;
  if (posted_by_handler != NULL) CHECK(sem_post(posted_by_handler) == 0);
}

static void interrupt(attempt_t *attempt) {
  CHECK(sem_init(&attempt->semaphore, 0, 0) == 0);
  const pthread_t waiter = start_asleep(try_to_get_permit, attempt);
  CHECK(pthread_kill(waiter, SIGUSR1) == 0);
  join_thread(waiter);
}

TEST(a_signal_ends_a_wait_for_a_permit_with_eintr) {
  posted_by_handler = NULL;
  on_signal(SIGUSR1, post_if_asked);
  EACH_WAY {
    attempt_t attempt = {.way = way};
    interrupt(&attempt);
    assert_true(attempt.result == -1 && attempt.error == EINTR);
  }
}

TEST(a_restarting_handler_can_post_to_the_wait_that_it_interrupts) {
  attempt_t attempt = {0};
  posted_by_handler = &attempt.semaphore;
  CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = post_if_asked, .sa_flags = SA_RESTART}, NULL) == 0);
  interrupt(&attempt);
  assert_true(attempt.result == 0 && attempt.error == EDOM);
}

TEST(a_free_permit_is_taken_at_any_valid_deadline) {
  sem_t semaphore;
  CHECK(sem_init(&semaphore, 0, 1) == 0);
  assert_true(sem_timedwait(&semaphore, &(struct timespec){0, -1}) == -1 && errno == EINVAL);
  assert_true(sem_clockwait(&semaphore, CLOCK_BOOTTIME, &(struct timespec){0}) == -1 && errno == EINVAL);
  assert_int_equal(wait_until(&semaphore, CLOCK_REALTIME, -SECOND), 0);
  assert_true(wait_until(&semaphore, CLOCK_REALTIME, -SECOND) == -1 && errno == ETIMEDOUT);
  assert_true(wait_until(&semaphore, CLOCK_MONOTONIC, MILLISECOND) == -1 && errno == ETIMEDOUT);
}

/* One thread makes an object on a page of its own, and unmaps it as soon as its call has returned. The other is sent
 * the address, and a late touch by it crashes. */
static void *_Atomic offered;
static sem_t is_offered;

static void offer(void *object) {
  offered = object;
  CHECK(sem_post(&is_offered) == 0);
}

static void *take_offer(void) {
  CHECK(sem_wait(&is_offered) == 0);
  return offered;
}

static void post_to_each(void *unused) {
  (void)unused;
  for (int round = 0; round < ROUNDS; round++) CHECK(sem_post(take_offer()) == 0);
}

TEST(a_semaphore_can_be_unmapped_as_soon_as_it_has_given_its_permit) {
  const pthread_t poster = start_thread(post_to_each, NULL);
  for (size_t round = 0; round < ROUNDS; round++) {
    attempt_t *attempt = map_shared(sizeof *attempt);
    attempt->way = round % COUNT_OF(ways_to_wait);
    CHECK(sem_init(&attempt->semaphore, 0, 0) == 0);
    offer(&attempt->semaphore);
    try_to_get_permit(attempt);
    CHECK(attempt->result == 0 && permits_of(&attempt->semaphore) == 0 && munmap(attempt, sizeof *attempt) == 0);
  }
  join_thread(poster);
}

/* The serial thread destroys the barrier in even rounds, and the other in odd ones. */
static void pass_and_unmap(pthread_barrier_t *barrier, int round) {
  if ((pthread_barrier_wait(barrier) != 0) != (round % 2 == 0)) return;
  CHECK(pthread_barrier_destroy(barrier) == 0 && munmap(barrier, sizeof *barrier) == 0);
}

static void pass_each(void *unused) {
  (void)unused;
  for (int round = 0; round < ROUNDS; round++) pass_and_unmap(take_offer(), round);
}

TEST(either_thread_can_destroy_and_unmap_a_barrier_as_soon_as_it_has_passed) {
  const pthread_t other = start_thread(pass_each, NULL);
  for (int round = 0; round < ROUNDS; round++) {
    pthread_barrier_t *barrier = map_shared(sizeof *barrier);
    CHECK(pthread_barrier_init(barrier, NULL, 2) == 0);
    offer(barrier);
    pass_and_unmap(barrier, round);
  }
  join_thread(other);
}

typedef struct crowd {
  pthread_barrier_t barrier;
  int count;
  atomic_int begun, passed, serial;
} crowd_t;

/* The threads share out the arrivals, so that the last round is a full one however they are scheduled. */
static void arrive_while_needed(void *argument) {
  crowd_t *crowd = argument;
  while (++crowd->begun <= ROUNDS * crowd->count) {
    const int result = pthread_barrier_wait(&crowd->barrier);
    CHECK(result == 0 || result == PTHREAD_BARRIER_SERIAL_THREAD);
    const int passed = ++crowd->passed;
    CHECK(passed <= crowd->begun / crowd->count * crowd->count);
    crowd->serial += result != 0;
  }
}

TEST(a_barrier_takes_more_threads_than_its_count_and_has_one_serial_thread_a_round) {
  const int shapes[][2] = {{1, 3}, {2, 2}, {2, 5}, {3, 7}, {6, 6}};
  for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
    crowd_t crowd = {.count = shapes[shape][0]};
    CHECK(pthread_barrier_init(&crowd.barrier, NULL, crowd.count) == 0);
    run_threads(shapes[shape][1], arrive_while_needed, &crowd);
    assert_int_equal(crowd.serial, ROUNDS);
    assert_int_equal(pthread_barrier_destroy(&crowd.barrier), 0);
  }
}

typedef struct tally {
  pthread_spinlock_t lock;
  int count;
} tally_t;

/* The odd sleep outlasts any spin, and makes a lock that does not exclude lose counts. */
static void count_under_spin_lock(void *argument) {
  tally_t *tally = argument;
  for (int round = 0; round < ROUNDS; round++) {
    errno = EDOM;
    if (round % 2 == 0 || pthread_spin_trylock(&tally->lock) != 0) CHECK(pthread_spin_lock(&tally->lock) == 0);
    CHECK(errno == EDOM);
    const int seen = tally->count;
    if (round % 500 == 0) sleep_ns(300 * MICROSECOND);
    tally->count = seen + 1;
    CHECK(pthread_spin_unlock(&tally->lock) == 0);
  }
}

TEST(a_spin_lock_excludes) {
  tally_t tally = {0};
  CHECK(pthread_spin_init(&tally.lock, PTHREAD_PROCESS_PRIVATE) == 0);
  run_threads(4, count_under_spin_lock, &tally);
  assert_int_equal(tally.count, 4 * ROUNDS);
}

static void pass_spin_lock(void *lock) {
  put_off_timers();
  CHECK(pthread_spin_lock(lock) == 0 && pthread_spin_unlock(lock) == 0);
}

TEST(those_that_sleep_on_a_spin_lock_are_woken_with_no_timer) {
  if (!is_preloaded()) skip();
  tally_t tally;
  CHECK(pthread_spin_init(&tally.lock, PTHREAD_PROCESS_PRIVATE) == 0 && pthread_spin_lock(&tally.lock) == 0);
  pthread_t threads[3];
  for (size_t index = 0; index < COUNT_OF(threads); index++) threads[index] = start_asleep(pass_spin_lock, &tally);
  assert_int_equal(pthread_spin_unlock(&tally.lock), 0);
  join_threads(threads, COUNT_OF(threads));
}

typedef struct shared {
  char name[32];
  sem_t pong;
  pthread_barrier_t barrier;
  atomic_int serial;
  tally_t tally;
} shared_t;

static void use_shared(shared_t *shared, sem_t *ours, sem_t *theirs) {
  for (int round = 0; round < ROUNDS / 10; round++) {
    CHECK(sem_post(theirs) == 0 && sem_wait(ours) == 0);
    if (pthread_barrier_wait(&shared->barrier) != 0) ++shared->serial;
  }
  count_under_spin_lock(&shared->tally);
}

static int be_peer(void) {
  alarm(PATIENCE / SECOND);
  shared_t *shared = map_peer_memory(sizeof *shared);
  sem_t *ping = sem_open(shared->name, 0);
  CHECK(!is_replaced() && ping != SEM_FAILED && sem_unlink(shared->name) == 0);
  use_shared(shared, ping, &shared->pong);
  return 0;
}

static void execute_peer(void *unused) {
  (void)unused;
  CHECK(unsetenv("LD_PRELOAD") == 0 && execl("/proc/self/exe", "waits", "peer", NULL) == 0);
}

static void run_peer(void *unused) { CHECK(child_succeeds(fork, execute_peer, unused)); }

TEST(all_three_can_be_shared_with_a_process_that_is_not_preloaded) {
  shared_t *shared = create_peer_memory(sizeof *shared);
  snprintf(shared->name, sizeof shared->name, "/lock2-test-%d", getpid());
  sem_t *ping = sem_open(shared->name, O_CREAT | O_EXCL, 0600, 0);
  CHECK(ping != SEM_FAILED && sem_init(&shared->pong, 1, 0) == 0);
  pthread_barrierattr_t attributes;
  CHECK(pthread_barrierattr_init(&attributes) == 0);
  CHECK(pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) == 0);
  CHECK(pthread_barrier_init(&shared->barrier, &attributes, 2) == 0);
  CHECK(pthread_spin_init(&shared->tally.lock, PTHREAD_PROCESS_SHARED) == 0);

  const pthread_t peer = start_thread(run_peer, NULL);
  use_shared(shared, &shared->pong, ping);
  join_thread(peer);
  assert_int_equal(shared->serial, ROUNDS / 10);
  assert_int_equal(shared->tally.count, 2 * ROUNDS);
}

static bool is_from_preload(const char *function) {
  Dl_info place;
  CHECK(dladdr(dlsym(dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD), function), &place) != 0);
  return strstr(place.dli_fname, "liblock2_preload") != NULL;
}

TEST(even_libcs_handle_gives_the_preloads_functions) {
  const char *functions[] = {"sem_wait",
                             "sem_timedwait",
                             "sem_clockwait",
                             "pthread_spin_lock",
                             "pthread_spin_unlock",
                             "pthread_barrier_wait",
                             "pthread_barrier_destroy"};
  for (size_t index = 0; index < COUNT_OF(functions); index++) {
    assert_int_equal(is_from_preload(functions[index]), is_preloaded());
  }
}

int main(int count, char **words) {
  if (count > 1 && strcmp(words[1], "peer") == 0) return be_peer();
  CHECK(sem_init(&is_offered, 0, 0) == 0);
  const struct CMUnitTest tests[] = {
      CASE(sem_wait_acts_on_a_pending_cancellation_and_leaves_a_free_permit),
      CASE(a_thread_that_sleeps_on_a_semaphore_can_be_cancelled),
      CASE(a_signal_ends_a_wait_for_a_permit_with_eintr),
      CASE(a_restarting_handler_can_post_to_the_wait_that_it_interrupts),
      CASE(a_free_permit_is_taken_at_any_valid_deadline),
      CASE(a_semaphore_can_be_unmapped_as_soon_as_it_has_given_its_permit),
      CASE(either_thread_can_destroy_and_unmap_a_barrier_as_soon_as_it_has_passed),
      CASE(a_barrier_takes_more_threads_than_its_count_and_has_one_serial_thread_a_round),
      CASE(a_spin_lock_excludes),
      CASE(those_that_sleep_on_a_spin_lock_are_woken_with_no_timer),
      CASE(all_three_can_be_shared_with_a_process_that_is_not_preloaded),
      CASE(even_libcs_handle_gives_the_preloads_functions),
  };
  return RUN_TESTS(tests);
}
