// Programs that wait in other ways than for a pthread mutex, for lock2 profile.
#include <absl/synchronization/mutex.h>
#include <glib.h>
#include <lock2/semaphore.h>
#include <semaphore.h>

#include <condition_variable>
#include <future>

#include "scenario.hpp"

// Current Abseil deprecates the only names that Debian 12's has.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace plant {

constexpr std::int64_t kHold = 50 * MILLISECOND;

// These two mark the waiter's and the waker's stacks.
template <class Wait>
FRAME void sit(Wait wait) {
  wait();
}

template <class Release>
FRAME void let_go(Release release) {
  release();
}

template <class Wait, class Release>
void keep_waiting(Wait wait, Release release, std::int64_t time = kHold) {
  std::thread waiter = start_blocked([=] { sit(wait); });
  sleep_ns(time);
  let_go(release);
  waiter.join();
}

template <auto lock, auto unlock, class Lock>
void contend(Lock* object, std::int64_t time = kHold) {
  lock(object);
  keep_waiting([=] { lock(object), unlock(object); }, [=] { unlock(object); }, time);
}

void lock_abseil(absl::Mutex* mutex) { mutex->Lock(); }
void unlock_abseil(absl::Mutex* mutex) { mutex->Unlock(); }

pthread_spinlock_t spinner;
pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
GMutex glib_mutex;
sem_t jobs;
lock2_semaphore_t linked_jobs;
pthread_barrier_t frame_end;
std::condition_variable has_mail;
std::atomic<int> go;

void spin_lock() {
  pthread_spin_init(&spinner, PTHREAD_PROCESS_PRIVATE);
  contend<pthread_spin_lock, pthread_spin_unlock>(&spinner);
}

void glib_lock() { contend<g_mutex_lock, g_mutex_unlock>(&glib_mutex); }

// Newer versions sleep for a few milliseconds before they first wait on a futex.
void abseil_lock() {
  absl::Mutex mutex;
  contend<lock_abseil, unlock_abseil>(&mutex, 2 * kHold);
}

// The worker idles for longer than the lock is waited for.
void semaphore() {
  sem_init(&jobs, 0, 0);
  keep_waiting([] { sem_wait(&jobs); },
               [] { contend<pthread_mutex_lock, pthread_mutex_unlock>(&ledger), sem_post(&jobs); });
}

void linked_semaphore() {
  keep_waiting([] { lock2_semaphore_acquire(&linked_jobs); }, [] { lock2_semaphore_release(&linked_jobs, 1); });
}

void barrier() {
  pthread_barrier_init(&frame_end, nullptr, 2);
  keep_waiting([] { pthread_barrier_wait(&frame_end); }, [] { pthread_barrier_wait(&frame_end); });
}

void condition() {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  sit([&] { has_mail.wait_for(lock, std::chrono::nanoseconds(kHold + MILLISECOND), [] { return false; }); });
}

void glib_condition() {
  GCond never{};
  g_mutex_lock(&glib_mutex);
  sit([&] { g_cond_wait_until(&never, &glib_mutex, g_get_monotonic_time() + 2 * kHold / MICROSECOND); });
}

void abseil_condition() {
  absl::Mutex mutex;
  const absl::MutexLock lock(&mutex);
  const bool never = false;
  sit([&] { mutex.AwaitWithTimeout(absl::Condition(&never), absl::Nanoseconds(2 * kHold)); });
}

void future() {
  std::promise<void> promise;
  const std::future<void> result = promise.get_future();
  keep_waiting([&] { result.wait(); }, [&] { promise.set_value(); });
}

void atomic_wait() {
  keep_waiting([] { go.wait(0); }, [] { go = 1, go.notify_one(); });
}

void yields() {
#pragma GCC unroll 4
  for (int turn = 0; turn < 20; ++turn) sit([] { std::this_thread::yield(); });
}

void joins() {
  const auto outlast_joiner = [](void* /*unused*/) {
    await_others_asleep();
    sleep_ns(MILLISECOND);
  };
#pragma GCC unroll 4
  for (int turn = 0; turn < 4; ++turn) join_thread(start_thread(outlast_joiner, nullptr));
}

// The lock of a stream is libc's own.
void stdio_lock() {
  flockfile(stdin);
  keep_waiting([] { flockfile(stdin), funlockfile(stdin); }, [] { funlockfile(stdin); }, 10 * kHold);
}

// Each hold begins where another ends.
void many_holds() {
  run_threads(
      4,
      [](void* /*unused*/) {
        for (int turn = 0; turn < 200; ++turn) {
          pthread_mutex_lock(&ledger);
          sleep_ns(50 * MICROSECOND);
          pthread_mutex_unlock(&ledger);
          sleep_ns(MICROSECOND);
        }
      },
      nullptr);
}

// Waits too short for any sample of the threads to fall cleanly inside one.
void ping_pong() {
  static std::atomic<int> ball{0};
  static std::atomic<int> players{0};
  run_threads(
      2,
      [](void* /*unused*/) {
        for (int turn = players++; turn < 4000; turn += 2) {
          for (int seen = 0; (seen = ball) != turn;) ball.wait(seen);
          sleep_ns(MICROSECOND);
          ++ball, ball.notify_all();
        }
      },
      nullptr);
}

}  // namespace plant

int main(int argc, char** argv) {
  using namespace plant;
  return run_scenario(argc, argv,
                      {SCENARIO(spin_lock), SCENARIO(glib_lock), SCENARIO(abseil_lock), SCENARIO(semaphore),
                       SCENARIO(linked_semaphore), SCENARIO(barrier), SCENARIO(condition), SCENARIO(glib_condition),
                       SCENARIO(abseil_condition), SCENARIO(future), SCENARIO(atomic_wait), SCENARIO(yields),
                       SCENARIO(joins), SCENARIO(stdio_lock), SCENARIO(many_holds), SCENARIO(ping_pong)});
}
