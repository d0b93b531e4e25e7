// A small job system. Each job is a fiber, and while one waits through its lock2_waiter_t, its worker runs others.
#pragma once

#include <boost/context/fiber.hpp>
#include <chrono>
#include <deque>
#include <functional>
#include <lock2/lock2.hpp>
#include <map>
#include <optional>
#include <vector>

class JobSystem;

// What a job's function gets. After any of these calls it may be on another worker.
class Job {
 public:
  // For the calls that end in _with.
  [[nodiscard]] const lock2_waiter_t* waiter() const { return &waiter_; }

  void lock(lock2_mutex_t& mutex) { lock2_mutex_lock_with(&mutex, &waiter_, LOCK2_CLOCK_MONOTONIC, nullptr); }
  void wait(lock2_cond_t& cond, lock2_mutex_t& mutex) {
    lock2_cond_wait_with(&cond, &mutex, &waiter_, LOCK2_CLOCK_MONOTONIC, nullptr);
  }
  void wait(lock2::latch& latch) {
    lock2_wait_group_wait_with(latch.native_handle(), &waiter_, LOCK2_CLOCK_MONOTONIC, nullptr);
  }
  void acquire(lock2::counting_semaphore<>& semaphore) {
    lock2_semaphore_acquire_with(semaphore.native_handle(), &waiter_, LOCK2_CLOCK_MONOTONIC, nullptr);
  }

  // Lets the jobs that are ready run first.
  void yield();

 private:
  friend JobSystem;
  using Time = std::chrono::steady_clock::time_point;
  using Timers = std::multimap<Time, Job*>;

  Job(JobSystem& system, std::function<void(Job&)> function);

  static bool suspend(void* context, lock2_clock_t clock, const timespec* deadline);
  static void resume(void* context);
  void switch_to_worker() { worker_ = std::move(worker_).resume(); }

  JobSystem& system_;
  lock2_waiter_t waiter_{suspend, resume, this};
  boost::context::fiber worker_;
  boost::context::fiber self_;
  std::optional<Time> sleep_until_;  // Tells the worker why the job switched to it. Empty for a yield.

  // Under the lock of the system's queues.
  bool resumed_ = false;
  std::optional<Timers::iterator> timer_;  // Set while it sleeps.
};

class JobSystem {
 public:
  explicit JobSystem(unsigned workers);

  // Waits for every job to return.
  ~JobSystem();

  // Starts a job, from any thread or job.
  void run(std::function<void(Job&)> function);

 private:
  friend Job;

  struct Queues {
    std::deque<Job*> ready;
    Job::Timers timers;
    unsigned taken = 0;
  };

  void work(const lock2::stop_token& closing);
  Job* next_job();
  void make_ready(Queues& queues, Job& job);
  void put_aside(Queues& queues, Job& job);

  // Never locked across a switch, so a worker may block on it.
  lock2::guarded<Queues> queues_;
  lock2::counting_semaphore<> news_{0};  // Idle workers sleep on it. Each permit sends one to look at the queues.
  lock2::wait_group unfinished_;
  std::vector<lock2::jthread> workers_;
};
