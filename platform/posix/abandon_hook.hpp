// glibc's clean-up handlers that run on longjmp as well as on cancellation, as its own blocking calls use them.
#pragma once

#include <pthread.h>

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's headers do not declare them.
extern "C" void _pthread_cleanup_push(_pthread_cleanup_buffer* buffer, void (*function)(void*), void* argument);
extern "C" void _pthread_cleanup_pop(_pthread_cleanup_buffer* buffer, int execute);
// NOLINTEND(bugprone-reserved-identifier)

namespace lock2::platform {

// Returns what `body` does. If the thread is cancelled in it, or longjmps out of it, `clean_up` runs instead.
// glibc compares the address of the hook with the target of a jump, so AddressSanitizer must leave it on the real
// stack.
template <class Body, class CleanUp>
[[gnu::no_sanitize_address]] auto unless_abandoned(Body body, CleanUp clean_up) {
  _pthread_cleanup_buffer hook{};
  _pthread_cleanup_push(
      &hook, [](void* function) { (*static_cast<CleanUp*>(function))(); }, &clean_up);
  const auto result = body();
  _pthread_cleanup_pop(&hook, 0);
  return result;
}

}  // namespace lock2::platform
