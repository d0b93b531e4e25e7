/* Threads, time and waiting for tests, in C11 with pthreads. It needs no cmocka, and works from any thread. */
#ifndef LOCK2_TESTS_SUPPORT_H
#define LOCK2_TESTS_SUPPORT_H

#include <lock2/counters.h>
#include <lock2/deadline.h>
#include <pthread.h>

LOCK2_BEGIN_C

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* An assertion for any thread or process, where cmocka's serve only the one that runs the test. It ends the program. */
#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))
LOCK2_NORETURN void check_failed(const char *file, int line, const char *what);

/* Polls until `condition` holds. After PATIENCE it fails as CHECK does. */
#define PATIENCE (30 * SECOND)
#define AWAIT(condition)                                                                             \
  for (const int64_t await_limit = now_ns() + PATIENCE; !(condition); sleep_ns(100 * MICROSECOND)) { \
    if (now_ns() > await_limit) check_failed(__FILE__, __LINE__, "never came true: " #condition);    \
  }

/* Ends the program, naming `what`, unless it is called again within `nanoseconds`. The first call starts a thread. */
void watchdog(const char *what, int64_t nanoseconds);

int64_t to_ns(struct timespec time);
int64_t clock_ns(lock2_clock_t clock);
int64_t now_ns(void);
void sleep_ns(int64_t nanoseconds);

typedef void thread_function_t(void *argument);
pthread_t start_thread(thread_function_t *function, void *argument);
void join_thread(pthread_t thread);
void join_threads(const pthread_t *threads, size_t count);

/* Runs `function` on `count` new threads, which all exist before the first calls it, and joins them. */
void run_threads(size_t count, thread_function_t *function, void *argument);

/* Starts a thread, and returns once it sleeps in `function`. On Linux any kind of sleep counts, with any library.
 * Elsewhere it has to park in this copy of lock2, and no other thread may do so meanwhile. */
pthread_t start_asleep(thread_function_t *function, void *argument);

/* A waiter's first sleep may be a nap of a few milliseconds, after which it looks at the lock again. This returns once
 * all such naps are over. A wake-up that is lost from then on is a hang. */
void await_naps_over(void);

/* On Linux, waits until every other thread sleeps. Elsewhere it does nothing. */
void await_others_asleep(void);

/* These are for Linux only. The last gives the calling thread so much timer slack that a wait which needs its timer
 * looks like a hang. */
int thread_id_of(pthread_t thread);
bool is_asleep(int thread_id);
void put_off_timers(void);

/* Zeroed memory is an event that has not happened. */
typedef struct event {
  uint32_t happened;
} event_t;
void event_set(event_t *event);
bool event_is_set(const event_t *event);
void event_wait(const event_t *event);

/* Stands for freeing memory, so that a late write can be seen. AddressSanitizer also reports reads, until is_poisoned.
 */
void poison(void *memory, size_t size);
bool is_poisoned(void *memory, size_t size);

/* Makes garbage of whatever earlier calls have left on this thread's stack. */
void overwrite_stack(void);

/* The next of a seeded sequence of numbers below `bound`. */
uint32_t random_below(uint64_t *state, uint32_t bound);

LOCK2_END_C

#ifdef __cplusplus
/* The thread function for a C++ callable that was made with new. */
template <class Function>
void call_and_delete(void *allocated) {
  Function function(static_cast<Function &&>(*static_cast<Function *>(allocated)));
  delete static_cast<Function *>(allocated);
  function();
}

template <class Function>
pthread_t start_asleep(Function function) {
  return start_asleep(call_and_delete<Function>, new Function(function));
}
#endif

#endif
