// The policy that looks for faults. Each run draws its own habits from the seed: how threads are switched, how fast
// time passes, how waiters spin, and what else goes wrong.
#pragma once

#include <lock2/spin.h>

#include "sim/machine.hpp"

namespace sim {

class Explorer : public Policy {
 public:
  // With `punctual`, time jumps only while every thread is blocked, so none ever looks stopped, and no sleep ends
  // for no reason.
  explicit Explorer(bool punctual);

  void charge(const Step& step) override;
  Thread* pick() override;

  [[nodiscard]] lock2_spin_t schedule() const { return schedule_; }
  [[nodiscard]] unsigned steps() const { return steps_; }

 private:
  void disturb();
  Thread* best_runnable();
  bool skip_to_next_timer();

  lock2_spin_t schedule_;
  Nanos step_cost_;
  Nanos pause_cost_;
  bool keeps_priorities_;  // As in PCT: the highest runs, until it is demoted. Otherwise each switch is to anybody.
  unsigned switch_odds_;
  unsigned jump_odds_;      // 0: never.
  unsigned spurious_odds_;  // 0: never.
  unsigned drain_odds_;
  std::array<int, kMaxThreads> priorities_{};
  int lowest_priority_ = 0;
  bool wrote_ = false;
  Nanos drained_at_ = kSecond;
  unsigned steps_ = 0;
  unsigned long_waits_ = 0;
};

}  // namespace sim
