// Looks into a running process from outside, as a debugger does.
#pragma once

#include <elfutils/libdwfl.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/shared/descriptor.hpp"
#include "tools/cli/shared/futex_wait.hpp"
#include "tools/record/layout.hpp"

namespace lock2::cli {

// A thread at one instant.
struct Glimpse {
  std::vector<record::Place> calls;  // Innermost first. Empty if it could not be stopped.
  std::size_t signal_depth = 0;      // How many of them come before the one that a signal interrupted, or 0.
  std::optional<SystemCall> system_call;
};

class LiveProcess {
 public:
  // Its modules are entered in `tables`.
  LiveProcess(pid_t pid, record::Common& tables);

  // The first error that kept something from being seen, or 0.
  [[nodiscard]] int error() const { return error_; }

  template <class T>
  [[nodiscard]] std::optional<T> read(std::uint64_t address) const {
    T value;
    const bool whole = pread(memory_.get(), &value, sizeof value, static_cast<off_t>(address)) == sizeof value;
    return whole ? std::optional(value) : std::nullopt;
  }

  record::Place place_of(std::uint64_t address);

  // Stops the thread for a moment.
  Glimpse look_at(pid_t thread);

 private:
  struct Mapping {
    Dwfl_Module* module;
    bool is_known = false;
    record::Id id = 0;
    Dwarf_Addr bias = 0;
    Dwarf_Addr end = 0;  // With the zeroed data, which is not mapped from the file.
  };

  void learn(Mapping& mapping);
  Glimpse look_at_stopped(pid_t thread);

  pid_t pid_;
  record::Common& tables_;
  Descriptor memory_;
  int error_;
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_;
  std::map<Dwarf_Addr, Mapping> mappings_;
};

}  // namespace lock2::cli
