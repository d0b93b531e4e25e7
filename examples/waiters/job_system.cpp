#include "job_system.hpp"

#include <boost/context/protected_fixedsize_stack.hpp>

namespace {

using std::chrono::nanoseconds;
using std::chrono::seconds;
using std::chrono::steady_clock;

constexpr std::size_t kStackBytes = std::size_t{128} * 1024;

nanoseconds time_left(lock2_clock_t clock, const timespec& deadline) {
  const timespec now = lock2_deadline_after(clock, 0);
  return seconds(deadline.tv_sec - now.tv_sec) + nanoseconds(deadline.tv_nsec - now.tv_nsec);
}

}  // namespace

Job::Job(JobSystem& system, std::function<void(Job&)> function)
    : system_(system),
      self_(std::allocator_arg, boost::context::protected_fixedsize_stack(kStackBytes),
            [this, function = std::move(function)](boost::context::fiber&& worker) {
              worker_ = std::move(worker);
              function(*this);
              return std::move(worker_);
            }) {}

void Job::yield() {
  sleep_until_.reset();
  switch_to_worker();
}

bool Job::suspend(void* context, lock2_clock_t clock, const timespec* deadline) {
  Job& job = *static_cast<Job*>(context);
  for (;;) {
    // The timers are on the steady clock. Looking once a second notices a change to the wall clock.
    const nanoseconds left = deadline == nullptr ? nanoseconds::max() : time_left(clock, *deadline);
    if (left > nanoseconds::zero()) {
      job.sleep_until_ =
          deadline == nullptr ? Time::max() : steady_clock::now() + std::min<nanoseconds>(left, seconds(1));
      job.switch_to_worker();
    }
    const lock2::lock_guard held(job.system_.mutex_);
    if (std::exchange(job.resumed_, false)) return true;
    if (left <= nanoseconds::zero()) return false;
  }
}

// The job cannot see the flag, and so cannot end, before the unlock, which is the last step here.
void Job::resume(void* context) {
  Job& job = *static_cast<Job*>(context);
  const lock2::lock_guard held(job.system_.mutex_);
  job.resumed_ = true;
  if (job.timer_) job.system_.wake(job);
}

JobSystem::JobSystem(unsigned workers) {
  for (unsigned i = 0; i < workers; ++i) workers_.emplace_back([this] { work(); });
}

JobSystem::~JobSystem() {
  {
    const lock2::lock_guard held(mutex_);
    closing_ = true;
    changed_.notify_all();
  }
  for (std::thread& worker : workers_) worker.join();
}

void JobSystem::run(std::function<void(Job&)> function) {
  Job* job = new Job(*this, std::move(function));
  const lock2::lock_guard held(mutex_);
  ++unfinished_;
  ready_.push_back(job);
  changed_.notify_one();
}

void JobSystem::work() {
  lock2::unique_lock held(mutex_);
  while (Job* job = next_job(held)) {
    held.unlock();
    job->self_ = std::move(job->self_).resume();
    held.lock();
    if (job->self_) {
      put_aside(*job);
    } else {
      delete job;
      if (--unfinished_ == 0) changed_.notify_all();
    }
  }
}

// Returns null when the system closes.
Job* JobSystem::next_job(lock2::unique_lock<lock2::mutex>& held) {
  for (;;) {
    while (!timers_.empty() && timers_.begin()->first <= steady_clock::now()) wake(*timers_.begin()->second);
    if (!ready_.empty()) break;
    if (closing_ && unfinished_ == 0) return nullptr;
    changed_.wait_until(held, timers_.empty() ? Job::Time::max() : timers_.begin()->first);
  }
  Job* job = ready_.front();
  ready_.pop_front();
  return job;
}

// The worker does this, and not the job, because another worker must not pick up a job that is still on its stack.
// A resume that came in between is found here.
void JobSystem::put_aside(Job& job) {
  if (!job.sleep_until_ || job.resumed_) {
    ready_.push_back(&job);
    return;
  }
  job.timer_ = timers_.emplace(*job.sleep_until_, &job);
  if (*job.timer_ == timers_.begin()) changed_.notify_all();
}

void JobSystem::wake(Job& job) {
  timers_.erase(*job.timer_);
  job.timer_.reset();
  ready_.push_back(&job);
  changed_.notify_one();
}
