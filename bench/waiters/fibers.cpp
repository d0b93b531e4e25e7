// Fibers that share a mutex: lock2's on the example's job system, against Boost.Fiber's on its own scheduler. Each
// thread runs its own eight fibers. The schedulers differ, so "yield" measures them with no lock at all.
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/mutex.hpp>
#include <boost/fiber/operations.hpp>

#include "bench/harness.hpp"
#include "examples/waiters/job_system.hpp"

namespace lock2::bench {
namespace {

constexpr unsigned kFibers = 8;

struct Lock2Fibers {
  using Mutex = lock2_mutex_t;

  template <class Body>
  static void run(Body body) {
    JobSystem jobs(1);
    for (unsigned i = 0; i < kFibers; ++i) jobs.run([&](Job& job) { body(Lock2Fibers{job}); });
  }

  void lock(Mutex& mutex) { job.lock(mutex); }
  static void unlock(Mutex& mutex) { lock2_mutex_unlock(&mutex); }
  void yield() { job.yield(); }

  Job& job;
};

struct BoostFibers {
  using Mutex = boost::fibers::mutex;

  template <class Body>
  static void run(Body body) {
    std::vector<boost::fibers::fiber> fibers(kFibers);
    for (auto& fiber : fibers) fiber = boost::fibers::fiber([&] { body(BoostFibers{}); });
    for (auto& fiber : fibers) fiber.join();
  }

  static void lock(Mutex& mutex) { mutex.lock(); }
  static void unlock(Mutex& mutex) { mutex.unlock(); }
  static void yield() { boost::this_fiber::yield(); }
};

struct Shape {
  const char* name;
  unsigned threads;
  double work_ns;  // Inside the lock, and again outside.
  bool locks = true;
  bool yields_inside = false;
};

template <class Fibers>
Result measure(Shape shape) {
  typename Fibers::Mutex mutex{};
  std::uint64_t sections = 0;
  const Work work(shape.work_ns);
  Result result = run({.threads = shape.threads}, [&](Worker& worker) {
    Fibers::run([&](Fibers fiber) {
      for (; worker.running(); ++worker.operations) {
        if (shape.locks) {
          fiber.lock(mutex);
          const std::uint64_t seen = sections;
          work();
          if (shape.yields_inside) fiber.yield();
          sections = seen + 1;
          fiber.unlock(mutex);
        }
        work();
        fiber.yield();
      }
    });
  });
  require(!shape.locks || sections == result.operations(), "two fibers were inside one mutex");
  return result;
}

const bool registered = [] {
  for (const Shape shape : {
           Shape{.name = "waiters/fibers-yield", .threads = 1, .work_ns = 0, .locks = false},
           Shape{.name = "waiters/fibers-held-across-yield", .threads = 1, .work_ns = 0, .yields_inside = true},
           Shape{.name = "waiters/fibers-2-threads-100ns", .threads = 2, .work_ns = 100},
           Shape{.name = "waiters/fibers-2-threads-2us", .threads = 2, .work_ns = 2000},
       }) {
    add(shape.name, "lock2", [shape] { return measure<Lock2Fibers>(shape); });
    add(shape.name, "boost", [shape] { return measure<BoostFibers>(shape); });
  }
  return true;
}();

}  // namespace
}  // namespace lock2::bench
