#include "tools/record/session.hpp"

#include <sys/auxv.h>
#include <sys/syscall.h>

#include <cstdlib>

#include "lib/preload/libc.hpp"
#include "platform/posix/posix.hpp"
#include "tools/record/segment.hpp"

namespace lock2::record {
namespace {

constinit std::atomic<bool> tried_to_connect{false};

Census* join(const char* address, int& id, std::uint64_t magic, std::size_t size) {
  char* rest = nullptr;
  id = static_cast<int>(std::strtol(address, &rest, 10));
  auto* census = static_cast<Census*>(*rest == ':' ? attach_segment(id, size) : nullptr);
  if (census == nullptr) return nullptr;
  if (census->magic == magic && census->key == std::strtoull(rest + 1, nullptr, 16)) return census;
  shmdt(census);
  return nullptr;
}

Census* create(int& id, std::uint64_t magic, std::size_t size) {
  auto* census = static_cast<Census*>(create_segment(id, size));
  if (census == nullptr) {
    platform::report("this process got no System V shared memory, and cannot be attached to");
    return nullptr;
  }
  census->magic = magic;
  census->closed = true;
  return census;
}

ProcessState* map_process_state() {
  void* memory = mmap(nullptr, sizeof(ProcessState), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const bool ready = memory != MAP_FAILED && madvise(memory, sizeof(ProcessState), MADV_WIPEONFORK) == 0;
  return ready ? static_cast<ProcessState*>(memory) : nullptr;
}

// libc's sigaction refuses this signal. Nothing sends it until pthread_cancel has put in a handler of its own. Ours
// never returns, so it needs no code to return through.
void set_mark() {
  struct KernelAction {
    void (*handler)(int);
    std::uint64_t flags;
    void (*restorer)();
    std::uint64_t mask;
  };
  constexpr std::uint64_t kHasRestorer = 0x04000000;
  KernelAction action{};
  syscall(SYS_rt_sigaction, kMarkSignal, nullptr, &action, sizeof action.mask);
  if (action.handler != SIG_DFL && action.handler != SIG_IGN) return;
  action = {[](int signal) { _exit(128 + signal); }, kHasRestorer, nullptr, 0};
  syscall(SYS_rt_sigaction, kMarkSignal, &action, nullptr, sizeof action.mask);
}

// Returns whether the preload is in effect.
bool report_arrival(Census& census) {
  const auto* name = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  Launch* launch = census.launch_of(name != nullptr ? name : "");
  if (launch == nullptr) return preload::is_running();
  if (!preload::is_running()) {
    launch->path = Path::absolute(name != nullptr ? name : "");
    launch->obstacle = Launch::kSwitchedOff;
  }
  launch->arrived.fetch_add(1);
  return preload::is_running();
}

}  // namespace

// A process that cannot connect prints nothing. Either the report is written already, or it will name this program.
Census* Session::connect(std::uint64_t magic, std::size_t size) {
  const bool too_early = environ == nullptr;
  if (too_early || tried_to_connect.load() || tried_to_connect.exchange(true)) return nullptr;
  const platform::KeepErrno keep_errno;
  const char* given = platform::environment(kAddressVariable);
  if (given == nullptr) return nullptr;
  std::strncat(address_.data(), given, address_.size() - 1);
  Census* census = is_attachable() ? create(segment_, magic, size) : join(given, segment_, magic, size);
  if (census == nullptr) return nullptr;
  if (!is_attachable()) set_mark();
  state_ = map_process_state();
  if (state_ == nullptr || !report_arrival(*census)) return nullptr;
  census_.store(census, std::memory_order_release);
  enrol();
  return census;
}

Process Session::enrol() {
  Process known{};
  const Process fresh{census()->processes.fetch_add(1) + 1, getpid()};
  return state_->process.compare_exchange_strong(known, fresh) ? fresh : known;
}

bool Session::wait_for_command() {
  const platform::KeepErrno keep_errno;
  if (census()->closed.load(std::memory_order_relaxed) || !census()->has_reader()) return false;
  const timespec pause = platform::to_timespec(platform::kMillisecond);
  syscall(SYS_nanosleep, &pause, nullptr);  // libc's is a cancellation point.
  return true;
}

}  // namespace lock2::record
