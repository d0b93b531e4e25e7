#include "bench/cores/sim/futex.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>
#include <vector>

#include "bench/cores/sim/memory.hpp"
#include "bench/cores/sim/scheduler.hpp"

namespace lock2::platform {

using namespace cores::sim;

namespace {

constexpr Nanos kTimerSlack = 50 * kMicrosecond;
constexpr Nanos kBucketHold = 40;
constexpr Nanos kRelink = 30;

// Each address has a bucket to itself, with a queued spin lock on a cache line of its own.
struct Bucket {
  void* line = cores::allocate(64, 64);
  Nanos free_at = 0;
  std::vector<Thread*> sleepers;
};

std::unordered_map<const void*, Bucket> buckets;
std::array<Bucket*, cores::kMaxThreads> last_bucket;  // Of each thread. A requeue changes it.

void cross_kernel_boundary() {
  drain();
  compute(roughly(costs.system_call) / 2);
}

Bucket& enter_kernel(const void* word) {
  ++system_calls;
  cross_kernel_boundary();
  return buckets[word];
}

void pass_through_lock(Bucket& bucket) {
  access(bucket.line, Access::kAtomic);
  const bool queues = bucket.free_at > current->clock;
  current->clock = bucket.free_at = (queues ? bucket.free_at + costs.transfer : current->clock) + kBucketHold;
}

Nanos end_of(Timeout timeout) {
  if (timeout.kind == Timeout::Kind::kNever) return cores::kForever;
  const Nanos nanos = std::min(timeout.nanos, cores::kForever + kWallClockLead);
  if (timeout.kind == Timeout::Kind::kRelative) return current->clock + nanos;
  return timeout.kind == Timeout::Kind::kRealtime ? nanos - kWallClockLead : nanos;
}

void enqueue(Bucket& bucket, Thread* thread) {
  bucket.sleepers.push_back(thread);
  last_bucket[thread->index] = &bucket;
}

Sleep sleep_in(Bucket& bucket, Nanos end) {
  if (end <= current->clock) return Sleep::kTimedOut;
  ++sleeps;
  enqueue(bucket, current);
  leave_core();
  suspend(std::min(end + kTimerSlack, cores::kForever));
  const bool timed_out = std::erase(last_bucket[current->index]->sleepers, current) != 0;
  take_core();
  return timed_out ? Sleep::kTimedOut : Sleep::kWoken;
}

unsigned wake_oldest(Bucket& bucket, unsigned count) {
  const auto woken = static_cast<unsigned>(std::min<std::size_t>(count, bucket.sleepers.size()));
  for (unsigned index = 0; index < woken; ++index) {
    resume(*bucket.sleepers[index], current->clock);
    current->clock += roughly(costs.wake_call);
  }
  bucket.sleepers.erase(bucket.sleepers.begin(), bucket.sleepers.begin() + woken);
  return woken;
}

}  // namespace

Sleep futexsleep(const std::uint32_t* word, std::uint32_t value, Timeout timeout) {
  const Nanos end = end_of(timeout);
  Bucket& bucket = enter_kernel(word);
  pass_through_lock(bucket);
  access(word, Access::kDependentLoad);
  catch_up();
  const Sleep result = *word == value ? sleep_in(bucket, end) : Sleep::kChanged;
  cross_kernel_boundary();
  return result;
}

// As in Linux, a call that finds no sleeper takes no lock, and the caller wakes those it finds one after another.
unsigned futexwakeup(const void* word, unsigned count) {
  Bucket& bucket = enter_kernel(word);
  access(bucket.line, Access::kDependentLoad);
  if (!bucket.sleepers.empty()) pass_through_lock(bucket);
  catch_up();
  const unsigned woken = wake_oldest(bucket, count);
  cross_kernel_boundary();
  return woken;
}

// Both buckets stay locked while the kernel relinks each sleeper, whose entry is in the cache of another core.
bool futexrequeue(const std::uint32_t* from, std::uint32_t value, unsigned wake, const void* to) {
  Bucket& source = enter_kernel(from);
  Bucket& target = buckets[to];
  pass_through_lock(source);
  pass_through_lock(target);
  access(from, Access::kDependentLoad);
  catch_up();
  const bool matches = *from == value;
  if (matches) {
    const Nanos moved = std::max<Nanos>(std::ssize(source.sleepers) - wake, 0);
    current->clock += moved * (kRelink + costs.transfer);
    for (Bucket* bucket : {&source, &target}) bucket->free_at = std::max(bucket->free_at, current->clock);
    wake_oldest(source, wake);
    for (Thread* thread : std::exchange(source.sleepers, {})) enqueue(target, thread);
  }
  cross_kernel_boundary();
  return matches;
}

}  // namespace lock2::platform
