#include "job_system.hpp"

#include <boost/context/protected_fixedsize_stack.hpp>

namespace {

using std::chrono::nanoseconds;
using std::chrono::seconds;
using std::chrono::steady_clock;

constexpr std::size_t kStackBytes = std::size_t{128} * 1024;

// Reading the clock takes as long as switching jobs, so a busy worker looks at the timers only this often.
constexpr unsigned kJobsPerLook = 16;

nanoseconds since_epoch(const timespec& time) { return seconds(time.tv_sec) + nanoseconds(time.tv_nsec); }

nanoseconds time_left(lock2_clock_t clock, const timespec& deadline) {
  return since_epoch(deadline) - since_epoch(lock2_deadline_after(clock, 0));
}

// The timers are on the steady clock, which is the monotonic one. Looking once a second notices a change to the other.
steady_clock::time_point timer_for(lock2_clock_t clock, const timespec* deadline) {
  if (deadline == nullptr) return steady_clock::time_point::max();
  if (clock == LOCK2_CLOCK_MONOTONIC) return steady_clock::time_point(since_epoch(*deadline));
  return steady_clock::now() + std::min<nanoseconds>(time_left(clock, *deadline), seconds(1));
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
    job.sleep_until_ = timer_for(clock, deadline);
    job.switch_to_worker();
    if (const auto queues = job.system_.queues_.lock(); std::exchange(job.resumed_, false)) return true;
    if (deadline != nullptr && time_left(clock, *deadline) <= nanoseconds::zero()) return false;
  }
}

// The job reads the flag under the same lock, so it cannot end while this function still uses it.
void Job::resume(void* context) {
  Job& job = *static_cast<Job*>(context);
  const auto queues = job.system_.queues_.lock();
  job.resumed_ = true;
  if (job.timer_) job.system_.make_ready(*queues, job);
}

JobSystem::JobSystem(unsigned workers) {
  for (unsigned i = 0; i < workers; ++i) workers_.emplace_back(std::bind_front(&JobSystem::work, this));
}

JobSystem::~JobSystem() {
  unfinished_.wait();
  for (lock2::jthread& worker : workers_) worker.request_stop();
  news_.release(std::ssize(workers_));
}

void JobSystem::run(std::function<void(Job&)> function) {
  unfinished_.add();
  Job* job = new Job(*this, std::move(function));
  make_ready(*queues_.lock(), *job);
}

void JobSystem::work(const lock2::stop_token& closing) {
  while (!closing.stop_requested()) {
    Job* job = next_job();
    if (job == nullptr) continue;
    job->self_ = std::move(job->self_).resume();
    if (job->self_) {
      put_aside(*queues_.lock(), *job);
    } else {
      delete job;
      unfinished_.done();
    }
  }
}

// Waits until the queues change or the first timer is due. Returns null if no job is ready then.
Job* JobSystem::next_job() {
  const auto first_timer = [](Queues& queues) {
    return queues.timers.empty() ? Job::Time::max() : queues.timers.begin()->first;
  };
  const bool has_news = news_.try_acquire() || news_.try_acquire_until(queues_.with_lock(first_timer));
  const auto queues = queues_.lock();
  const bool looks = !has_news || queues->ready.empty() || ++queues->taken % kJobsPerLook == 0;
  while (looks && !queues->timers.empty() && first_timer(*queues) <= steady_clock::now()) {
    make_ready(*queues, *queues->timers.begin()->second);
  }
  if (!has_news || queues->ready.empty()) return nullptr;
  Job* job = queues->ready.front();
  queues->ready.pop_front();
  return job;
}

void JobSystem::make_ready(Queues& queues, Job& job) {
  if (job.timer_) queues.timers.erase(*job.timer_);
  job.timer_.reset();
  queues.ready.push_back(&job);
  news_.release();
}

// The worker does this, and not the job, because another worker must not pick up a job that is still on its stack.
// This also catches a resume that came while the job was switching away.
void JobSystem::put_aside(Queues& queues, Job& job) {
  if (!job.sleep_until_ || job.resumed_) return make_ready(queues, job);
  job.timer_ = queues.timers.emplace(*job.sleep_until_, &job);
  if (*job.timer_ == queues.timers.begin()) news_.release();
}
