// Programs with known lock orders, right and wrong, for lock2 check.
#include <sys/mman.h>

#include <barrier>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <new>
#include <shared_mutex>
#include <vector>

#include "scenario.hpp"

std::mutex apples, pears, plums;
std::shared_mutex shelf;

FRAME void forwards() { take_both(apples, pears); }
FRAME void backwards() { take_both(pears, apples); }
FRAME void backwards_again() { take_both(pears, apples); }

namespace {

struct Reader {
  static void lock() { shelf.lock_shared(); }
  static void unlock() { shelf.unlock_shared(); }
} reader;

// One of the kinds that stay glibc's.
struct RobustMutex {
  RobustMutex() {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex, &attributes);
  }
  void lock() { pthread_mutex_lock(&mutex); }
  void unlock() { pthread_mutex_unlock(&mutex); }
  pthread_mutex_t mutex{};
};

struct SpinLock {
  SpinLock() { pthread_spin_init(&word, PTHREAD_PROCESS_PRIVATE); }
  void lock() { pthread_spin_lock(&word); }
  void unlock() { pthread_spin_unlock(&word); }
  pthread_spinlock_t word{};
};

struct SharedMutex {
  SharedMutex() {
    void* memory = mmap(nullptr, sizeof *mutex, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    mutex = static_cast<pthread_mutex_t*>(memory);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(mutex, &attributes);
  }
  void lock() const { pthread_mutex_lock(mutex); }
  void unlock() const { pthread_mutex_unlock(mutex); }
  pthread_mutex_t* mutex;
};

pthread_rwlock_t for_writers = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

template <auto take>
struct ForWriters {
  static void lock() { take(&for_writers); }
  static void unlock() { pthread_rwlock_unlock(&for_writers); }
};
ForWriters<pthread_rwlock_rdlock> yielding_reader;
ForWriters<pthread_rwlock_wrlock> preferred_writer;

template <class Gate>
void under(Gate& gate, void (*function)()) {
  const std::lock_guard guard(gate);
  function();
}

// Inversions

void inversion() {
  std::thread(forwards).join();
  std::thread(backwards).join();
}

void inversion_on_one_thread() {
  forwards();
  backwards();
}

void ring() {
  take_both(apples, pears);
  take_both(pears, plums);
  take_both(plums, apples);
}

void read_against_write() {
  take_both(reader, apples);
  take_both(apples, shelf);
}

void robust() {
  RobustMutex mutex;
  both_ways(mutex, apples);
}

void spin_lock() {
  SpinLock lock;
  both_ways(lock, apples);
}

void across_processes() {
  static SharedMutex first;
  static SharedMutex second;
  in_child([] { take_both(first, second); });
  take_both(second, first);
}

void wait_on_outer_lock() {
  std::condition_variable never;
  std::unique_lock outer(apples);
  const std::lock_guard inner(pears);
  never.wait_for(outer, std::chrono::milliseconds(1));
}

void held_by_try() {
  CHECK(apples.try_lock());
  take_second(pears);
  apples.unlock();
  backwards();
}

void in_forked_child() { in_child(inversion); }

void many_pairs() {
  std::vector<std::mutex> accounts(200);
  for (std::size_t index = 0; index < accounts.size(); index += 2) both_ways(accounts[index], accounts[index + 1]);
}

// More orderings than the mailbox holds come between the two halves.
void after_flood() {
  forwards();
  std::vector<std::mutex> crowd(100'000);
  for (std::mutex& mutex : crowd) take_both(plums, mutex);
  backwards();
}

void backwards_from_two_places() {
  forwards();
  backwards();
  backwards_again();
}

void once_without_the_gate() {
  under(plums, inversion_on_one_thread);
  backwards();
}

void under_different_gates() {
  under(plums, forwards);
  under(shelf, backwards);
}

void under_a_read_lock() { under(reader, inversion_on_one_thread); }

// The short ring is safe. The long one, which shares an ordering with it, is not.
void around_the_gate() {
  static std::mutex quinces;
  under(plums, inversion_on_one_thread);
  take_both(pears, quinces);
  take_both(quinces, apples);
}

void readers_and_a_preferred_writer() {
  both_ways(yielding_reader, apples);
  take_second(preferred_writer);
}

void long_ring() {
  std::vector<std::mutex> ring(200'000);
  for (std::size_t index = 0; index < ring.size(); ++index) take_both(ring[index], ring[(index + 1) % ring.size()]);
}

void lucky_nested_read() { take_both(yielding_reader, yielding_reader); }

// No inversions

void under_one_gate() {
  under(plums, inversion_on_one_thread);
  under(plums, [] {
    std::vector<std::mutex> accounts(100);
    for (std::mutex& from : accounts) {
      for (std::mutex& to : accounts) {
        if (&from != &to) take_both(from, to);
      }
    }
  });
}

void read_and_written_gate() {
  under(reader, forwards);
  under(shelf, backwards);
}

void nested_read_of_the_default_kind() { take_both(reader, reader); }

void many_blocked_threads() {
  std::vector<std::jthread> threads(10'000);
  const std::lock_guard guard(pears);
  for (std::jthread& thread : threads) thread = std::jthread([] { take_second(pears); });
}

// The handler that lets the command look at an interrupted program must not show.
void default_actions() {
  struct sigaction action {};
  CHECK(sigaction(SIGINT, nullptr, &action) == 0 && (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN));
  CHECK(std::signal(SIGTERM, SIG_IGN) == SIG_DFL);
}

void one_shared_lock() {
  static SharedMutex shared;
  in_child([] { take_both(apples, shared); });
  take_both(apples, shared);
}

void reused_spin_lock() {
  alignas(SpinLock) char storage[sizeof(SpinLock)];
  take_both(*new (storage) SpinLock, apples);
  take_both(apples, *new (storage) SpinLock);
}

void no_lock_call() {
  std::thread([] {}).join();
}

void consistent() {
  forwards();
  take_both(apples, plums);
  take_both(pears, plums);
}

void try_locks() {
  forwards();
  const std::lock_guard guard(pears);
  CHECK(apples.try_lock());
  apples.unlock();
}

void timed_locks() {
  static std::timed_mutex timed;
  take_both(timed, apples);
  const std::lock_guard guard(apples);
  CHECK(timed.try_lock_for(std::chrono::seconds(1)));
  timed.unlock();
}

void recursion() {
  std::recursive_mutex mutex;
  for (int depth = 0; depth < 100; ++depth) mutex.lock();
  take_both(apples, mutex);
  for (int depth = 0; depth < 100; ++depth) mutex.unlock();
}

template <class Mutex>
void reuse() {
  alignas(Mutex) char storage[sizeof(Mutex)];
  take_both(*new (storage) Mutex, apples);
  take_both(apples, *new (storage) Mutex);
}

void reused_address() {
  reuse<std::mutex>();
  reuse<std::shared_mutex>();
  reuse<RobustMutex>();
}

void readers_only() { both_ways(reader, apples); }

void hand_over_hand() {
  std::vector<std::mutex> list(1000);
  list[0].lock();
  for (std::size_t index = 1; index < list.size(); ++index) {
    list[index].lock();
    list[index - 1].unlock();
  }
  list.back().unlock();
}

void one_order_in_each_process() {
  in_child(forwards);
  backwards();
}

void more_threads_than_records() {
  for (int thread = 0; thread < 33'000; ++thread) std::thread(forwards).join();
}

void long_wait() {
  std::unique_lock guard(pears);
  std::thread waiter = start_blocked(forwards);
  sleep_ns(100 * MILLISECOND);
  guard.unlock();
  waiter.join();
}

void as_semaphore() {
  apples.lock();
  std::thread([] { apples.unlock(); }).join();
  take_second(pears);
  backwards();
}

void holds_too_many() {
  std::vector<std::mutex> stripes(70);
  for (std::mutex& stripe : stripes) stripe.lock();
  for (std::mutex& stripe : stripes) stripe.unlock();
}

// Deadlocks

void deadlock() {
  std::barrier all_hold_one(3);
  const auto philosopher = [&](std::mutex* left, std::mutex* right) {
    const std::lock_guard guard(*left);
    all_hold_one.arrive_and_wait();
    take_second(*right);
  };
  const std::jthread bystander([&] {
    sleep_ns(MILLISECOND);
    take_second(apples);
  });
  const std::jthread first(philosopher, &apples, &pears);
  const std::jthread second(philosopher, &pears, &plums);
  philosopher(&plums, &apples);
}

void deadlock_in_child() { in_child(deadlock); }

void relock() { take_both(apples, apples); }

void upgrade() { take_both(reader, shelf); }

void reread_behind_writer() {
  yielding_reader.lock();
  start_blocked(preferred_writer.lock).detach();
  yielding_reader.lock();
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(inversion),
                       SCENARIO(ring),
                       SCENARIO(read_against_write),
                       SCENARIO(robust),
                       SCENARIO(no_lock_call),
                       SCENARIO(spin_lock),
                       SCENARIO(across_processes),
                       SCENARIO(one_shared_lock),
                       SCENARIO(reused_spin_lock),
                       SCENARIO(wait_on_outer_lock),
                       SCENARIO(held_by_try),
                       SCENARIO(in_forked_child),
                       SCENARIO(many_pairs),
                       SCENARIO(after_flood),
                       SCENARIO(backwards_from_two_places),
                       SCENARIO(once_without_the_gate),
                       SCENARIO(under_different_gates),
                       SCENARIO(under_a_read_lock),
                       SCENARIO(around_the_gate),
                       SCENARIO(readers_and_a_preferred_writer),
                       SCENARIO(long_ring),
                       SCENARIO(lucky_nested_read),
                       SCENARIO(under_one_gate),
                       SCENARIO(read_and_written_gate),
                       SCENARIO(nested_read_of_the_default_kind),
                       SCENARIO(many_blocked_threads),
                       SCENARIO(default_actions),
                       SCENARIO(consistent),

                       SCENARIO(try_locks),
                       SCENARIO(timed_locks),
                       SCENARIO(recursion),
                       SCENARIO(reused_address),
                       SCENARIO(readers_only),
                       SCENARIO(hand_over_hand),
                       SCENARIO(one_order_in_each_process),
                       SCENARIO(more_threads_than_records),
                       SCENARIO(long_wait),
                       SCENARIO(as_semaphore),
                       SCENARIO(holds_too_many),
                       SCENARIO(deadlock),
                       SCENARIO(deadlock_in_child),
                       SCENARIO(relock),
                       SCENARIO(upgrade),
                       SCENARIO(reread_behind_writer)});
}
