// This process's link to the recording.
#pragma once

#include <cstddef>

#include "tools/record/layout.hpp"

// A preloaded library's thread-local storage is allocated with each thread, so using it calls nothing.
#define LOCK2_PRELOADED_TLS [[gnu::tls_model("initial-exec")]] constinit thread_local

// A constructor that runs once the preload has started, and before those with no priority.
#define LOCK2_AFTER_THE_PRELOAD [[gnu::constructor(1000)]]

#define LOCK2_RECORDER_EXPORT extern "C" [[gnu::visibility("default")]]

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
    Census* census = census_.load(std::memory_order_acquire);
    if (census == nullptr) [[unlikely]]
      census = connect(Recording::kMagic, sizeof(Recording));
    return reinterpret_cast<Recording*>(census);
  }

  // Null until get has connected.
  static Census* census() { return census_.load(std::memory_order_acquire); }

  // These need a connection.
  static int segment() { return segment_; }
  static const char* address() { return address_.data(); }  // The value of kAddressVariable.
  static bool is_attachable() { return std::strcmp(address(), kAttachable) == 0; }
  static ProcessState& state() { return *state_; }
  static Process process() {
    const Process known = state_->process.load(std::memory_order_relaxed);
    return known.serial != 0 ? known : enrol();
  }

  // Sleeps for a moment, and returns true, if the command is still there to be waited for.
  static bool wait_for_command();

 private:
  static Census* connect(std::uint64_t magic, std::size_t size);
  static Process enrol();

  static constinit inline std::atomic<Census*> census_{nullptr};
  static constinit inline ProcessState* state_ = nullptr;
  static constinit inline int segment_ = -1;
  static constinit inline std::array<char, 48> address_{};
};

}  // namespace lock2::record
