// Estimates how long threads were blocked in ways that the recording does not see, by sampling /proc.
#pragma once

#include <functional>

#include "tools/cli/shared/clock.hpp"
#include "tools/record/profile_layout.hpp"

namespace lock2::cli {

// Each is summed over threads, and is 0 if there was too little to tell.
struct UnrecordedTime {
  record::Nanos on_locks = 0;  // On futexes, file locks and System V semaphores.
  record::Nanos asleep = 0;
  record::Nanos in_other_calls = 0;
};

class BlockingSampler {
 public:
  using ListProcesses = std::function<std::vector<pid_t>()>;

  BlockingSampler(const record::ProfileRecording& recording, ListProcesses list_processes)
      : recording_(recording), list_processes_(std::move(list_processes)) {}

  // Takes a sample if one is due. They get further apart as the run goes on.
  void attend();

  [[nodiscard]] UnrecordedTime estimate() const;

 private:
  struct Samples {
    unsigned count = 0;
    record::Nanos time = 0;
  };

  void sample();

  const record::ProfileRecording& recording_;
  ListProcesses list_processes_;
  std::vector<pid_t> processes_;
  Pace listing_;
  Pace sampling_;
  record::Nanos start_ = now();
  record::Nanos last_ = start_;
  Samples on_locks_;
  Samples asleep_;
  Samples in_other_calls_;
};

}  // namespace lock2::cli
