// A model of an engine's threads, on any family of locks: a main thread, an audio thread and job workers, which share
// a job queue, an allocator and a read-mostly table.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <numeric>
#include <thread>
#include <vector>

using Clock = std::chrono::steady_clock;

// 240 frames a second, and 64 samples at 48 kHz.
inline constexpr std::chrono::nanoseconds kFramePeriod(4'166'667);
inline constexpr std::chrono::nanoseconds kAudioPeriod(1'333'333);

// Computation that touches no memory: about 4 cycles a step.
inline void compute(unsigned steps) {
  for (std::uint64_t value = steps; steps != 0; --steps) {
    value = value * value + 1;
    asm volatile("" : "+r"(value));
  }
}

// The time that one thread has spent inside lock and unlock calls.
class alignas(128) LostTime {
 public:
  template <class Call>
  void add(Call call) {
    const Clock::time_point start = Clock::now();
    call();
    total_.store(total() + (Clock::now() - start), std::memory_order_relaxed);
  }

  [[nodiscard]] Clock::duration total() const { return total_.load(std::memory_order_relaxed); }

 private:
  std::atomic<Clock::duration> total_{};
};

template <class Locks>
class Engine {  // NOLINT(clang-analyzer-optin.performance.Padding): each lock has its own cache lines.
 public:
  explicit Engine(unsigned cores)
      : jobs_per_frame_(kJobsPerCore * cores), lost_(kFirstWorker + kWorkersPerCore * cores) {
    free_blocks_.resize(lost_.size());
    threads_.emplace_back([this] { mix_audio(lost_[kAudio]); });
    for (std::size_t i = kFirstWorker; i < lost_.size(); ++i) threads_.emplace_back([this, i] { work(lost_[i]); });
  }

  ~Engine() {
    exclusive(lost_[kMain], queue_mutex_, [&] { stopping_ = true; });
    jobs_queued_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  // Returns false if the process is not allowed to.
  bool make_audio_real_time() {
    const sched_param priority{.sched_priority = 1};
    return pthread_setschedparam(threads_.front().native_handle(), SCHED_FIFO, &priority) == 0;
  }

  // Updates the table, queues the frame's jobs in batches, helps with them and waits for the last.
  void run_frame() {
    LostTime& lost = lost_[kMain];
    for (unsigned batch = 0; batch < kBatches; ++batch) {
      update_table(lost, batch);
      with_block(lost, [] { compute(kMainSteps); });
      exclusive(lost, queue_mutex_, [&] {
        queued_ += jobs_per_frame_ / kBatches;
        unfinished_ += jobs_per_frame_ / kBatches;
      });
      jobs_queued_.notify_all();
    }
    while (run_job(lost)) {
    }
    wait(lost, jobs_finished_, [&] { return unfinished_ == 0; });
  }

  [[nodiscard]] Clock::duration lost_by_main() const { return lost_[kMain].total(); }
  [[nodiscard]] Clock::duration lost_by_all() const {
    return std::transform_reduce(lost_.begin(), lost_.end(), Clock::duration(), std::plus(),
                                 [](const LostTime& lost) { return lost.total(); });
  }
  [[nodiscard]] unsigned late_audio_buffers() const { return late_audio_buffers_; }

 private:
  enum { kMain, kAudio, kFirstWorker };
  static constexpr unsigned kWorkersPerCore = 4;

  // A frame keeps each core busy for about half of its period.
  static constexpr unsigned kJobsPerCore = 100;
  static constexpr unsigned kBatches = 4;
  static constexpr unsigned kItemsPerJob = 8;
  static constexpr unsigned kItemSteps = 1'500;
  static constexpr unsigned kMainSteps = 20'000;
  static constexpr unsigned kAudioSteps = 40'000;

  // The work done while holding a lock. One allocation in kRefillEvery is slow, and one job in kWriteEvery writes the
  // table.
  static constexpr unsigned kAllocationSteps = 50;
  static constexpr unsigned kRefillSteps = 4'000;
  static constexpr unsigned kRefillEvery = 64;
  static constexpr unsigned kLookupSteps = 100;
  static constexpr unsigned kUpdateSteps = 1'000;
  static constexpr unsigned kWriteEvery = 50;

  template <class Mutex, class Section>
  static void exclusive(LostTime& lost, Mutex& mutex, Section section) {
    lost.add([&] { mutex.lock(); });
    section();
    lost.add([&] { mutex.unlock(); });
  }

  // Having nothing to do is not time lost to locks.
  template <class Predicate>
  void wait(LostTime& lost, typename Locks::Condition& condition, Predicate ready) {
    exclusive(lost, queue_mutex_, [&] {
      std::unique_lock held(queue_mutex_, std::adopt_lock);
      condition.wait(held, ready);
      held.release();
    });
  }

  template <class Use>
  void with_block(LostTime& lost, Use use) {
    Block block{};
    exclusive(lost, allocator_mutex_, [&] {
      compute(++allocations_ % kRefillEvery == 0 ? kRefillSteps : kAllocationSteps);
      block = free_blocks_.back();
      free_blocks_.pop_back();
    });
    use();
    exclusive(lost, allocator_mutex_, [&] { free_blocks_.push_back(block); });
  }

  unsigned look_up(LostTime& lost, unsigned key) {
    lost.add([&] { table_mutex_.lock_shared(); });
    compute(kLookupSteps);
    const unsigned value = table_[key % table_.size()];
    lost.add([&] { table_mutex_.unlock_shared(); });
    return value;
  }

  void update_table(LostTime& lost, unsigned key) {
    exclusive(lost, table_mutex_, [&] {
      compute(kUpdateSteps);
      ++table_[key % table_.size()];
    });
  }

  // Returns false if the queue is empty.
  bool run_job(LostTime& lost) {
    unsigned job = 0;
    exclusive(lost, queue_mutex_, [&] { job = queued_ == 0 ? 0 : queued_--; });
    if (job == 0) return false;
    for (unsigned item = 0; item < kItemsPerJob; ++item) {
      with_block(lost, [&] { compute(kItemSteps + look_up(lost, job + item) % 2); });
    }
    if (job % kWriteEvery == 0) update_table(lost, job);
    bool last = false;
    exclusive(lost, queue_mutex_, [&] { last = --unfinished_ == 0; });
    if (last) jobs_finished_.notify_one();
    return true;
  }

  void work(LostTime& lost) {
    while (!stopping_) {
      if (!run_job(lost)) wait(lost, jobs_queued_, [&] { return queued_ != 0 || stopping_; });
    }
  }

  // A buffer is late if it is not mixed by the time that the next is due.
  void mix_audio(LostTime& lost) {
    for (Clock::time_point due = Clock::now(); !stopping_;) {
      with_block(lost, [&] { compute(kAudioSteps + look_up(lost, 0) % 2); });
      for (due += kAudioPeriod; due < Clock::now(); due += kAudioPeriod) ++late_audio_buffers_;
      std::this_thread::sleep_until(due);
    }
  }

  using Block = std::array<char, 64>;

  const unsigned jobs_per_frame_;
  std::vector<LostTime> lost_;
  std::vector<std::thread> threads_;
  std::atomic<bool> stopping_ = false;
  std::atomic<unsigned> late_audio_buffers_ = 0;

  alignas(128) typename Locks::Mutex queue_mutex_;
  typename Locks::Condition jobs_queued_;
  typename Locks::Condition jobs_finished_;
  unsigned queued_ = 0;
  unsigned unfinished_ = 0;

  alignas(128) typename Locks::Mutex allocator_mutex_;
  std::vector<Block> free_blocks_;  // One for each thread.
  unsigned allocations_ = 0;

  alignas(128) typename Locks::SharedMutex table_mutex_;
  alignas(128) std::array<unsigned, 1024> table_{};
};
