// A user's C++17 program.
#ifdef SINGLE_HEADER
#include "lock2.h"
#else
#include <lock2/lock2.hpp>
#endif

#include <chrono>
#include <thread>

int main() {
  lock2::mutex mutex;
  lock2::condition_variable changed;
  bool done = false;
  lock2::unique_lock<lock2::mutex> lock(mutex);
  std::thread worker([&] {
    const lock2::lock_guard<lock2::mutex> guard(mutex);
    done = true;
    changed.notify_one();
  });
  const bool woken = changed.wait_for(lock, std::chrono::seconds(30), [&] { return done; });
  lock.unlock();
  worker.join();
  return woken ? 0 : 1;
}
