#include <unistd.h>

#include "platform/posix/posix.hpp"

#ifdef __linux__
#include <sys/syscall.h>
#endif

namespace lock2::platform {

#ifdef __linux__

namespace {

// From the kernel's ABI, as musl comes without <linux/membarrier.h>.
constexpr int kPrivateExpedited = 1 << 3;
constexpr int kRegisterPrivateExpedited = 1 << 4;

bool membarrier(int command) {
  const KeepErrno keep_errno;
  return syscall(SYS_membarrier, command, 0, 0) == 0;
}

}  // namespace

bool has_process_barrier() { return membarrier(kRegisterPrivateExpedited); }

bool process_barrier() { return membarrier(kPrivateExpedited); }

#else

bool has_process_barrier() { return false; }

bool process_barrier() { return false; }

#endif

}  // namespace lock2::platform
