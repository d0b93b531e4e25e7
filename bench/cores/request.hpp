// One run of one contestant: what the driver asks for, and what it gets back. driver/points.py explains each field.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace lock2::cores {

using Nanos = std::int64_t;

struct Costs {
  unsigned sockets;
  Nanos transfer, far_transfer, atomic, pause, clock, system_call, yield, context_switch, wake_call, wake_latency;
};

struct Load {
  std::string workload;
  unsigned threads, cores, locks, lines, held, in_turn, write_every, burst;
  Nanos inside, outside, gap;
};

struct Request {
  std::string contestant;
  Load load;
  Costs costs;
  std::uint64_t seed;
  Nanos warm_up, shortest, longest;
};

using Figures = std::map<std::string, double>;

// Each program defines this.
Figures measure(const Request& request);

[[noreturn]] void fail(const std::string& message);

}  // namespace lock2::cores
