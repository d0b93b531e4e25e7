#include "tools/record/session.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/posix/posix.hpp"

namespace lock2::record {
namespace {

constinit std::atomic<bool> tried_to_connect{false};

// The path may have come to name another file, if the command has ended.
Common* map_recording(const char* path, std::uint64_t magic, std::size_t size) {
  struct stat status {};
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || static_cast<std::size_t>(status.st_size) != size) {
    return nullptr;
  }
  const int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return nullptr;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (memory == MAP_FAILED) return nullptr;
  madvise(memory, size, MADV_DONTDUMP);
  if (static_cast<Common*>(memory)->magic == magic) return static_cast<Common*>(memory);
  munmap(memory, size);
  return nullptr;
}

ProcessState* map_process_state() {
  void* memory = mmap(nullptr, sizeof(ProcessState), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const bool ready = memory != MAP_FAILED && madvise(memory, sizeof(ProcessState), MADV_WIPEONFORK) == 0;
  return ready ? static_cast<ProcessState*>(memory) : nullptr;
}

}  // namespace

Common* Session::connect(std::uint64_t magic, std::size_t size) {
  const bool too_early = environ == nullptr;
  if (too_early || tried_to_connect.load() || tried_to_connect.exchange(true)) return nullptr;
  const platform::KeepErrno keep_errno;
  const char* path = platform::environment(kPathVariable);
  Common* common = path != nullptr ? map_recording(path, magic, size) : nullptr;
  if (common != nullptr) state_ = map_process_state();
  if (state_ == nullptr) {
    platform::report("this process cannot reach the lock2 command, and is left out of its report");
    return nullptr;
  }
  common_.store(common, std::memory_order_release);
  enrol();
  return common;
}

Process Session::enrol() {
  Process known{};
  const Process fresh{common_.load()->processes.fetch_add(1) + 1, getpid()};
  return state_->process.compare_exchange_strong(known, fresh) ? fresh : known;
}

}  // namespace lock2::record
