// Programs with known contention, for lock2 profile. A hold lasts at least 50 ms from when its waiters sleep.
#include <dlfcn.h>
#include <lock2/hooks.h>
#include <lock2/mutex.h>

#include <condition_variable>
#include <csetjmp>
#include <csignal>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <vector>

#include "scenario.hpp"

namespace shop {

std::mutex ledger;
std::mutex quiet;
std::shared_mutex catalogue;

struct LinkedMutex {
  void lock() { lock2_mutex_lock(&mutex); }
  void unlock() { lock2_mutex_unlock(&mutex); }
  lock2_mutex_t mutex;
} linked;

template <class Guard, class Mutex>
FRAME void glance(Mutex& mutex) {
  const Guard guard(mutex);  // The waiter's line.
}

template <class Guard = void, class Mutex>
FRAME void hog(Mutex& mutex, std::size_t waiters = 1, std::int64_t hold = 50 * MILLISECOND) {
  using Theirs = std::conditional_t<std::is_void_v<Guard>, std::lock_guard<Mutex>, Guard>;
  std::vector<std::thread> threads(waiters);
  mutex.lock();
  for (std::thread& thread : threads) thread = start_blocked([&] { glance<Theirs>(mutex); });
  sleep_ns(hold);
  mutex.unlock();  // The holder's line.
  for (std::thread& thread : threads) thread.join();
}

}  // namespace shop

namespace {

using namespace shop;

void global() {
  std::puts("the program's own output");
  for (int round = 0; round < 1000; ++round) glance<std::lock_guard<std::mutex>>(quiet);
  hog(ledger, 3);
}

void ranked() {
  hog(quiet, 1, MILLISECOND);
  hog(ledger, 8);
}

void heap() {
  std::vector<std::mutex> stripes(3);
  for (std::mutex& stripe : stripes) hog(stripe);
}

// Its waiters come through the program's own wrapper.
void wrapped() {
  struct WrappedMutex {
    FRAME void lock() { mutex.lock(); }
    FRAME void unlock() { mutex.unlock(); }
    std::mutex mutex;
  } mutex;
  hog(mutex);
}

void many_paths() {
  hog(ledger);
  hog(ledger);
  hog(ledger);
  hog(ledger);
}

void rwlock() { hog<std::shared_lock<std::shared_mutex>>(catalogue, 2); }

void links_lock2() { hog(linked); }

void condition() {
  std::condition_variable never;
  std::unique_lock lock(ledger);
  never.wait_for(lock, std::chrono::milliseconds(50));
}

void crash() {
  hog(ledger);
  std::raise(SIGSEGV);
}

void hang() {
  ledger.lock();
  std::thread waiter = start_blocked([] { glance<std::lock_guard<std::mutex>>(ledger); });
  say("stuck");
  waiter.join();
}

// Prints how long the waits can have lasted at most, in nanoseconds, and then gives them time to be overcounted.
void time_waits(void (*wait_and_leave)()) {
  const auto start = std::chrono::steady_clock::now();
  wait_and_leave();
  say(std::to_string(std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count()).c_str());
  sleep_ns(100 * MILLISECOND);
}

// More of them than a thread has slots.
constexpr int kLeftWaits = 20;

void cancelled() {
  ledger.lock();
  time_waits([] {
    for (int wait = 0; wait < kLeftWaits; ++wait) {
      std::thread waiter = start_blocked([] {
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
        ledger.lock();
      });
      pthread_cancel(waiter.native_handle());
      waiter.join();
    }
  });
}

void jumped_out() {
  static sigjmp_buf target;
  static std::atomic<int> jumps{0};
  std::signal(SIGUSR1, [](int) { siglongjmp(target, 1); });
  ledger.lock();
  time_waits([] {
    static std::atomic<pid_t> id{0};
    std::thread waiter([] {
      id = gettid();
      if (sigsetjmp(target, 1) != 0) ++jumps;
      if (jumps < kLeftWaits) ledger.lock();
      pause();
    });
    for (int wait = 1; wait <= kLeftWaits; ++wait) {
      AWAIT(id != 0 && is_asleep(id));
      sleep_ns(MILLISECOND);
      pthread_kill(waiter.native_handle(), SIGUSR1);
      AWAIT(jumps == wait);
    }
    waiter.detach();
  });
}

void exits_while_waiting() {
  ledger.lock();
  start_blocked([] { ledger.lock(); }).detach();
  sleep_ns(50 * MILLISECOND);
  _exit(0);
}

void sets_own_hooks() {
  lock2_hooks_set(nullptr);
  hog(linked);
}

// Each byte of its input asks for some contention, and is answered with a line.
void serve() {
  say("ready");
  for (int request = 0; (request = std::getchar()) != EOF; say("done")) hog(request == 'q' ? quiet : ledger);
}

// Three locks that are all waited for at one line.
void namesakes() {
  const auto accounts = std::make_unique<std::mutex[]>(3);
  const auto wait_in = [&](std::mutex& mutex, void (*caller)(std::mutex&)) {
    std::unique_lock lock(mutex);
    std::thread waiter = start_blocked([&] { caller(mutex); });
    lock.unlock();
    waiter.join();
  };
  wait_in(accounts[0], [](std::mutex& mutex) { take_second(mutex); });
  wait_in(accounts[1], [](std::mutex& mutex) { take_second(mutex); });
  wait_in(accounts[2], [](std::mutex& mutex) { take_second(mutex); });
}

void shared_between_processes() {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  CHECK(pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) == 0);
}

void forks() {
  in_child([] { hog(ledger); });
  hog(ledger);
}

void plugins() {
  for (const char* variable : {"FIRST_PLUGIN", "SECOND_PLUGIN"}) {
    const char* path = std::getenv(variable);
    void* plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin != nullptr);
    reinterpret_cast<void (*)(void (*)())>(dlsym(plugin, "enter"))([] { hog(ledger, 1, MILLISECOND); });
    dlclose(plugin);
  }
}

// Plays the part of the library, whose waits cannot be made to order at such a rate.
void wait_through_hooks(const void* lock) {
  static const auto* hooks = static_cast<const lock2_hooks_t*>(dlsym(RTLD_DEFAULT, "lock2_preloaded_hooks"));
  hooks->wait_end(hooks->context, lock, hooks->wait_begin(hooks->context, lock), true);
}

void rapid() {
  for (int wait = 0; wait < 2'000'000; ++wait) wait_through_hooks(&ledger);
}

// A thread's first waits are never left out by sampling.
void countless() {
  constexpr std::size_t kEach = 32;
  const std::vector<std::uint64_t> locks(2000 * kEach);
  for (std::size_t first = 0; first < locks.size(); first += kEach) {
    std::thread([&] {
      for (std::size_t index = 0; index < kEach; ++index) wait_through_hooks(&locks[first + index]);
    }).join();
  }
  hog(ledger);
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(global),
                       SCENARIO(ranked),
                       SCENARIO(heap),
                       SCENARIO(many_paths),
                       SCENARIO(wrapped),
                       SCENARIO(rwlock),
                       SCENARIO(links_lock2),
                       SCENARIO(condition),
                       SCENARIO(crash),
                       SCENARIO(hang),
                       SCENARIO(serve),
                       SCENARIO(namesakes),
                       SCENARIO(shared_between_processes),
                       SCENARIO(forks),
                       SCENARIO(plugins),
                       SCENARIO(rapid),
                       SCENARIO(countless),
                       SCENARIO(cancelled),
                       SCENARIO(jumped_out),
                       SCENARIO(exits_while_waiting),
                       SCENARIO(sets_own_hooks)});
}
