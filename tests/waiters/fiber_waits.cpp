// Waits through a lock2_waiter_t, on the example's job system.
#include <unistd.h>

#include <atomic>

#include "../cpp/cases.hpp"
#include "internals.h"
#include "job_system.hpp"
#include "line.h"

namespace {

// Starts a job, and returns once it has parked.
void run_parked(JobSystem& jobs, std::function<void(Job&)> function) {
  const uint64_t parks = lock2_counters_get().parks;
  jobs.run(std::move(function));
  AWAIT(lock2_counters_get().parks != parks);
}

// Passes a job's sleeps on, and checks the library's side of the contract in waiter.h.
class CheckedWaiter {
 public:
  explicit CheckedWaiter(const Job& job) : inner_(*job.waiter()) {}
  ~CheckedWaiter() { CHECK(pending_ == 0); }

  const lock2_waiter_t* get() { return &waiter_; }

 private:
  static bool suspend(void* context, lock2_clock_t clock, const timespec* deadline) {
    auto& self = *static_cast<CheckedWaiter*>(context);
    const bool resumed = self.inner_.suspend(self.inner_.context, clock, deadline);
    if (resumed) CHECK(self.pending_.exchange(0) == 1);
    return resumed;
  }

  static void resume(void* context) {
    auto& self = *static_cast<CheckedWaiter*>(context);
    CHECK(self.pending_.exchange(1) == 0);
    self.inner_.resume(self.inner_.context);
  }

  lock2_waiter_t inner_;
  lock2_waiter_t waiter_{suspend, resume, this};
  std::atomic<int> pending_ = 0;
};

TEST(a_worker_runs_other_jobs_while_one_waits_for_a_mutex) {
  lock2_mutex_t mutex{};
  bool other_ran = false;
  lock2_mutex_lock(&mutex);
  JobSystem jobs(1);
  run_parked(jobs, [&](Job& job) {
    job.lock(mutex);
    CHECK(other_ran);
    lock2_mutex_unlock(&mutex);
  });
  jobs.run([&](Job&) {
    other_ran = true;
    lock2_mutex_unlock(&mutex);
  });
}

TEST(a_fiber_locks_on_one_thread_waits_and_unlocks_on_another) {
  lock2_mutex_t outer{};
  lock2_mutex_t inner{};
  std::atomic<pid_t> first_thread = 0;
  std::atomic<int> blockers = 0;
  event_t done{};
  lock2_mutex_lock(&inner);
  {
    JobSystem jobs(2);
    run_parked(jobs, [&](Job& job) {
      job.lock(outer);
      first_thread = gettid();
      job.lock(inner);
      CHECK(gettid() != first_thread);
      lock2_mutex_unlock(&inner);
      lock2_mutex_unlock(&outer);
      event_set(&done);
    });
    // One of these takes each worker, and the one on the fiber's first thread keeps it.
    for (int i = 0; i < 2; ++i) {
      jobs.run([&](Job&) {
        ++blockers;
        AWAIT(blockers == 2);
        if (gettid() != first_thread) return;
        lock2_mutex_unlock(&inner);
        event_wait(&done);
      });
    }
  }
  assert_true(lock2_mutex_trylock(&outer));
  assert_true(lock2_mutex_trylock(&inner));
}

TEST(fibers_are_notified_oldest_first) {
  lock2_mutex_t mutex{};
  lock2_cond_t cond{};
  std::atomic<int> woken = 0;
  JobSystem jobs(2);
  for (int place = 0; place < 5; ++place) {
    run_parked(jobs, [&, place](Job& job) {
      job.lock(mutex);
      job.wait(cond, mutex);
      CHECK(woken++ == place);
      lock2_mutex_unlock(&mutex);
    });
  }
  for (int signals = 1; signals <= 5; ++signals) {
    lock2_cond_signal(&cond);
    AWAIT(woken == signals);
  }
}

TEST(a_fibers_waits_time_out_on_either_clock_and_never_early) {
  lock2_mutex_t held{};
  lock2_mutex_t mutex{};
  lock2_cond_t cond{};
  lock2_mutex_lock(&held);
  {
    JobSystem jobs(1);
    for (const lock2_clock_t clock : {LOCK2_CLOCK_MONOTONIC, LOCK2_CLOCK_REALTIME}) {
      jobs.run([&, clock](Job& job) {
        timespec deadline = lock2_deadline_after(clock, 15 * MILLISECOND);
        CHECK(lock2_mutex_lock_with(&held, job.waiter(), clock, &deadline) == ETIMEDOUT);
        CHECK(clock_ns(clock) >= to_ns(deadline));

        job.lock(mutex);
        deadline = lock2_deadline_after(clock, 5 * MILLISECOND);
        CHECK(lock2_cond_wait_with(&cond, &mutex, job.waiter(), clock, &deadline) == ETIMEDOUT);
        CHECK(clock_ns(clock) >= to_ns(deadline));
        CHECK(!lock2_mutex_trylock(&mutex));
        lock2_mutex_unlock(&mutex);
      });
    }
  }
  assert_false(has_queued_waits(&held));
}

TEST(a_fiber_finds_a_release_that_missed_it) {
  lock2_mutex_t mutex{};
  event_t acquired{};
  lock2_mutex_lock(&mutex);
  JobSystem jobs(1);
  // The one worker runs the second job as soon as the first has begun its nap.
  jobs.run([&](Job& job) {
    jobs.run([&](Job&) { release_unseen(&mutex); });
    job.lock(mutex);
    event_set(&acquired);
  });
  event_wait(&acquired);
}

TEST(fibers_and_threads_with_deadlines_exclude_each_other_and_leave_no_resume_over) {
  constexpr int kFibers = 24;
  constexpr int kRounds = 300;
  lock2_mutex_t mutex{};
  lock2_cond_t cond{};
  int count = 0;
  {
    JobSystem jobs(3);
    for (unsigned i = 1; i <= kFibers; ++i) {
      jobs.run([&, seed = uint64_t{i}](Job& job) mutable {
        const auto soon = [&] { return lock2_deadline_after(LOCK2_CLOCK_MONOTONIC, random_below(&seed, 200'000)); };
        for (int round = 0; round < kRounds;) {
          CheckedWaiter waiter(job);
          timespec deadline = soon();
          const timespec* limit = random_below(&seed, 2) == 0 ? &deadline : nullptr;
          if (lock2_mutex_lock_with(&mutex, waiter.get(), LOCK2_CLOCK_MONOTONIC, limit) != 0) continue;
          if (random_below(&seed, 8) == 0) {
            deadline = soon();
            lock2_cond_wait_with(&cond, &mutex, waiter.get(), LOCK2_CLOCK_MONOTONIC, &deadline);
          }
          const int seen = count;
          if (random_below(&seed, 2) == 0) job.yield();
          count = seen + 1;
          lock2_mutex_unlock(&mutex);
          lock2_cond_signal(&cond);
          ++round;
        }
      });
    }
    for (int round = 0; round < kRounds; ++round) {
      lock2_mutex_lock(&mutex);
      const int seen = count;
      sleep_ns(MICROSECOND);
      count = seen + 1;
      lock2_mutex_unlock(&mutex);
    }
  }
  assert_int_equal(count, (kFibers + 1) * kRounds);
  assert_false(has_queued_waits(&mutex));
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      CPP_CASE(a_worker_runs_other_jobs_while_one_waits_for_a_mutex),
      CPP_CASE(a_fiber_locks_on_one_thread_waits_and_unlocks_on_another),
      CPP_CASE(fibers_are_notified_oldest_first),
      CPP_CASE(a_fibers_waits_time_out_on_either_clock_and_never_early),
      CPP_CASE(a_fiber_finds_a_release_that_missed_it),
      CPP_CASE(fibers_and_threads_with_deadlines_exclude_each_other_and_leave_no_resume_over),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
