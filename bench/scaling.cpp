// What it costs to get one waiter out of a queue of 200 or 2,000: the CPU time from when all are asleep until the last
// is out, over their number. Waking gets dearer with thousands of threads whatever the lock, so compare with glibc.
#include <chrono>
#include <condition_variable>
#include <latch>
#include <lock2/lock2.hpp>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "bench/harness.hpp"

namespace lock2::bench {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Each waiter calls `wait` with a deadline of its own. `release` is called once they are all asleep.
Result drain(unsigned waiters, const std::function<void(Clock::time_point)>& wait,
             const std::function<void()>& release) {
  Clock::time_point begins;
  std::atomic<unsigned> arrived = 0;
  std::latch go(1);
  std::latch out(waiters);
  std::latch measured(1);
  std::vector<std::jthread> threads(waiters);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      go.wait();
      // The stride is prime, so the deadlines take waiters from all over the queue.
      wait(begins + arrived++ * 773 % waiters * 50us);
      out.count_down();
      measured.wait();
    });
  }
  begins = Clock::now() + 40ms + waiters * 40us;
  go.count_down();
  while (arrived != waiters) std::this_thread::sleep_for(1ms);
  std::this_thread::sleep_until(std::max(begins, Clock::now() + 10ms) - 5ms);
  const std::int64_t start = now_ns();
  const double cpu_start = cpu_seconds();
  release();
  out.wait();
  Result result{static_cast<double>(now_ns() - start) / 1e9, cpu_seconds() - cpu_start, {{.operations = waiters}}};
  measured.count_down();
  return result;
}

template <class Lock>
Result drain_lock(unsigned waiters, bool times_out) {
  Lock lock;
  std::unique_lock held(lock);
  if (!times_out)
    return drain(
        waiters, [&](auto) { const std::lock_guard own(lock); }, [&] { held.unlock(); });
  return drain(
      waiters, [&](auto time) { require(!lock.try_lock_until(time), "a held lock was taken"); }, [] {});
}

// A mutex and a condition, with the members of a monitor.
template <class Mutex, class Condition>
struct Paired : Mutex, Condition {
  void wait_until(Clock::time_point time, const auto& ready) {
    std::unique_lock<Mutex> held(*this, std::adopt_lock);
    Condition::wait_until(held, time, ready);
    held.release();
  }
};

enum class Notify : std::uint8_t { kEach, kAll, kNone };

template <class Monitor>
Result drain_condition(unsigned waiters, Notify notify) {
  Monitor monitor;
  bool ready = false;
  const auto wait = [&](Clock::time_point time) {
    const std::lock_guard held(monitor);
    monitor.wait_until(notify == Notify::kNone ? time : time + 1h, [&] { return ready; });
  };
  return drain(waiters, wait, [&] {
    for (unsigned left = notify == Notify::kEach ? waiters : notify == Notify::kAll ? 1 : 0; left != 0; --left) {
      const std::lock_guard held(monitor);
      ready = true;
      notify == Notify::kAll ? monitor.notify_all() : monitor.notify_one();
    }
  });
}

template <class Way>
void add_ways(const std::string& prefix, const char* contestant, Result (*measure)(unsigned, Way),
              const std::map<std::string, Way>& ways) {
  for (const auto& way : ways) {
    for (const unsigned waiters : {200U, 2000U}) {
      add(named("scaling/" + prefix + "-" + way.first, {waiters}), contestant,
          [=] { return measure(waiters, way.second); });
    }
  }
}

bool add_all() {
  const std::map<std::string, bool> lock{{"unlock", false}, {"timeout", true}};
  add_ways("mutex", "lock2", drain_lock<timed_mutex>, lock);
  add_ways("mutex", "lock2-monitor", drain_lock<monitor>, lock);
  add_ways("mutex", "glibc", drain_lock<std::timed_mutex>, lock);
  add_ways("rwlock", "lock2", drain_lock<shared_timed_mutex>, lock);
  add_ways("rwlock", "glibc", drain_lock<std::shared_timed_mutex>, lock);
  const std::map<std::string, Notify> wait{
      {"signal", Notify::kEach}, {"broadcast", Notify::kAll}, {"timeout", Notify::kNone}};
  add_ways("cond", "lock2", drain_condition<Paired<mutex, condition_variable>>, wait);
  add_ways("cond", "lock2-monitor", drain_condition<monitor>, wait);
  add_ways("cond", "glibc", drain_condition<Paired<std::mutex, std::condition_variable>>, wait);
  return true;
}

const bool kRegistered = add_all();

}  // namespace
}  // namespace lock2::bench
