// This process's link to the recording.
#pragma once

#include <cstddef>

#include "tools/record/layout.hpp"

// A preloaded library's thread-local storage is allocated with each thread, so using it calls nothing.
#define LOCK2_PRELOADED_TLS [[gnu::tls_model("initial-exec")]] constinit thread_local

namespace lock2::record {

// Memory that is zero again in a forked child.
struct ProcessState {
  static constexpr unsigned kDebtBits = 14;

  std::atomic<Process> process;
  std::array<std::atomic<std::uint64_t>, std::size_t{1} << kDebtBits> debts;  // See Debt.
};

class Session {
 public:
  // Null if nothing is being recorded. The first call connects, which may be before any constructor has run.
  template <class Recording>
  static Recording* get() {
    Common* common = common_.load(std::memory_order_acquire);
    if (common == nullptr) [[unlikely]]
      common = connect(Recording::kMagic, sizeof(Recording));
    return reinterpret_cast<Recording*>(common);
  }

  // These need a connection.
  static ProcessState& state() { return *state_; }
  static Process process() {
    const Process known = state_->process.load(std::memory_order_relaxed);
    return known.serial != 0 ? known : enrol();
  }

 private:
  static Common* connect(std::uint64_t magic, std::size_t size);
  static Process enrol();

  static constinit inline std::atomic<Common*> common_{nullptr};
  static constinit inline ProcessState* state_ = nullptr;
};

}  // namespace lock2::record
