#include <lock2/detail/thread.h>

#include <cstdlib>

#include "platform/platform.hpp"

void lock2_fatal(const char* message) {
  lock2::platform::report(message);
  std::abort();
}

std::uintptr_t lock2_thread_self_slow() { return lock2::platform::thread_self(); }
