#include <pthread.h>
#include <sched.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "platform/posix/posix.hpp"

namespace lock2::platform {

Nanos now(Timeout::Kind clock) {
  timespec time{};
  clock_gettime(to_clockid(clock), &time);
  return Nanos{time.tv_sec} * kSecond + time.tv_nsec;
}

void osyield() { sched_yield(); }

// pthread_t is an integer or a pointer, depending on the system.
std::uintptr_t thread_self() { return (std::uintptr_t)pthread_self(); }

const char* environment(const char* name) { return std::getenv(name); }

void report(const char* message) {
  const KeepErrno keep_errno;
  const auto part = [](const char* text) { return iovec{const_cast<char*>(text), std::strlen(text)}; };
  const iovec line[] = {part("lock2: "), part(message), part("\n")};
  [[maybe_unused]] const ssize_t written = writev(STDERR_FILENO, line, 3);
}

}  // namespace lock2::platform
