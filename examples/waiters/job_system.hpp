// A small job system. Each job is a fiber, and while one waits for a lock2 mutex or condition, its worker runs others.
#pragma once

#include <boost/context/fiber.hpp>
#include <chrono>
#include <deque>
#include <functional>
#include <lock2/lock2.hpp>
#include <map>
#include <optional>
#include <thread>
#include <vector>

class JobSystem;

// What a job's function gets. After any of these calls it may be on another worker.
class Job {
 public:
  // For lock2_mutex_lock_with and lock2_cond_wait_with.
  [[nodiscard]] const lock2_waiter_t* waiter() const { return &waiter_; }

  void lock(lock2_mutex_t& mutex) { lock2_mutex_lock_with(&mutex, &waiter_, LOCK2_CLOCK_MONOTONIC, nullptr); }
  void wait(lock2_cond_t& cond, lock2_mutex_t& mutex) {
    lock2_cond_wait_with(&cond, &mutex, &waiter_, LOCK2_CLOCK_MONOTONIC, nullptr);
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

  // Under the system's mutex.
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

  void work();
  Job* next_job(lock2::unique_lock<lock2::mutex>& held);
  void put_aside(Job& job);
  void wake(Job& job);

  // Never held across a switch, so a worker may block on it.
  lock2::mutex mutex_;
  lock2::condition_variable changed_;
  std::deque<Job*> ready_;
  Job::Timers timers_;
  std::size_t unfinished_ = 0;
  bool closing_ = false;
  std::vector<std::thread> workers_;
};
