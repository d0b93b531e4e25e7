#include "multicore.hpp"

namespace sim {
namespace {

// About what a Zen 3 under Linux takes.
constexpr Nanos kCachedRead = 1;
constexpr Nanos kCachedWrite = 2;
constexpr Nanos kLineTransfer = 50;  // On average: a fixed time would lock threads in step.
constexpr Nanos kPause = 25;
constexpr Nanos kSystemCall = 800;
constexpr Nanos kWakeLatency = 5 * kMicrosecond;

}  // namespace

Multicore::Multicore() { wake_latency = kWakeLatency; }

void Multicore::charge(const Step& step) { machine.running->wake_at = machine.now + cost_of(step); }

Thread* Multicore::pick() {
  Thread* first = nullptr;
  Nanos first_due = kNever;
  for (Thread& thread : machine.threads) {
    const Nanos due = thread.due();
    if (due >= first_due) continue;
    first = &thread;
    first_due = due;
  }
  if (first == nullptr || first_due <= machine.now) return first;
  traffic.spinning += (first_due - machine.now) * static_cast<Nanos>(long_spinners_.count());
  traffic.most_spinners = std::max(traffic.most_spinners, long_spinners_.count());
  machine.now = first_due;
  return first;
}

void Multicore::acquired() {
  ++traffic.acquisitions;
  stop_spinning();
}

Nanos Multicore::cost_of(const Step& step) {
  switch (step.kind) {
    case Step::Kind::kRead:
    case Step::Kind::kWrite:
      return access(step.at, step.kind == Step::Kind::kWrite);
    case Step::Kind::kPause:
      return spin(kPause * step.amount);
    case Step::Kind::kYield:
      return spin(kSystemCall);
    case Step::Kind::kPark:
      stop_spinning();
      return kSystemCall;
    case Step::Kind::kWake:
      ++traffic.wakeups;
      return kSystemCall;
    case Step::Kind::kWork:
      break;
  }
  return step.amount;
}

// A line moves to one core at a time, and a write takes it from all the others.
Nanos Multicore::access(const void* at, bool writes) {
  if (writes && line_of(at) == watched_) ++traffic.writes;
  Line& line = lines_[line_of(at)];
  const bool cached = line.holders[self()] && (!writes || line.holders.count() == 1);
  if (cached) return writes ? kCachedWrite : kCachedRead;
  if (writes) line.holders.reset();
  line.holders.set(self());
  line.busy_until = std::max(line.busy_until, machine.now) + kLineTransfer / 2 + choose(kLineTransfer);
  return line.busy_until - machine.now;
}

Nanos Multicore::spin(Nanos duration) {
  if (paused_[self()] >= kLongSpin) long_spinners_.set(self());
  paused_[self()] += duration;
  return duration;
}

void Multicore::stop_spinning() {
  paused_[self()] = 0;
  long_spinners_.reset(self());
}

}  // namespace sim
