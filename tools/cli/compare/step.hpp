#pragma once

#include "tools/cli/shared/clock.hpp"

namespace lock2::cli {

// A part of a run that the command waits for. A terminal shows the run's name meanwhile. If the step takes long,
// standard error also says what it is waiting for, terminal or not.
class Step {
 public:
  // `awaited` follows "waiting for". A `limit` of 0 is none.
  Step(std::string run, std::string awaited, Seconds limit);
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step();

  // To be called often, since it also does the telling.
  bool has_time_left();

  // Since it began.
  [[nodiscard]] double nanos() const { return static_cast<double>(now() - start_); }

 private:
  std::string run_;
  std::string awaited_;
  Seconds limit_;
  Seconds next_notice_;
  bool on_terminal_;
  record::Nanos start_ = 0;
};

}  // namespace lock2::cli
