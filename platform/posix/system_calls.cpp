// The calls that a sandbox may forbid. The preload brings its own versions.
#include <sys/mman.h>
#include <unistd.h>

#include "platform/posix/posix.hpp"

namespace lock2::platform {

// The process id is the one value on which separate copies of the library agree. Linux keeps it within kMaxEpoch.
std::uint32_t new_epoch() { return static_cast<std::uint32_t>(getpid() - 1) % kMaxEpoch + 1; }

void* map_forever(std::size_t bytes) {
  const KeepErrno keep_errno;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory == MAP_FAILED ? nullptr : memory;
}

}  // namespace lock2::platform
