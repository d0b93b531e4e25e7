#include <pthread.h>
#include <sched.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "platform/posix/posix.hpp"

#ifdef __GLIBC__
// The clean-up handlers that glibc runs on longjmp as well as on cancellation. Its headers do not declare them.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" void _pthread_cleanup_push(_pthread_cleanup_buffer* buffer, void (*function)(void*), void* argument);
extern "C" void _pthread_cleanup_pop(_pthread_cleanup_buffer* buffer, int execute);
// NOLINTEND(bugprone-reserved-identifier)
#endif

namespace lock2::platform {

Nanos now(Timeout::Kind clock) {
  timespec time{};
  clock_gettime(to_clockid(clock), &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

void osyield() { sched_yield(); }

unsigned usable_cpus() {
  const KeepErrno keep_errno;
#ifdef __linux__
  cpu_set_t cpus;
  if (sched_getaffinity(getpid(), sizeof cpus, &cpus) == 0) return static_cast<unsigned>(CPU_COUNT(&cpus));
#endif
  return static_cast<unsigned>(sysconf(_SC_NPROCESSORS_ONLN));
}

// pthread_t is an integer or a pointer, depending on the system.
std::uintptr_t thread_self() { return (std::uintptr_t)pthread_self(); }

const char* environment(const char* name) { return std::getenv(name); }

void report(const char* message) {
  const KeepErrno keep_errno;
  const auto part = [](const char* text) { return iovec{const_cast<char*>(text), std::strlen(text)}; };
  const iovec line[] = {part("lock2: "), part(message), part("\n")};
  [[maybe_unused]] const ssize_t written = writev(STDERR_FILENO, line, 3);
}

#ifdef __GLIBC__
static_assert(sizeof(_pthread_cleanup_buffer) <= sizeof(AbandonHook));

void push_abandon_hook(AbandonHook& hook, void (*function)(void*), void* argument) {
  _pthread_cleanup_push(reinterpret_cast<_pthread_cleanup_buffer*>(&hook), function, argument);
}

void pop_abandon_hook(AbandonHook& hook) { _pthread_cleanup_pop(reinterpret_cast<_pthread_cleanup_buffer*>(&hook), 0); }
#else
void push_abandon_hook(AbandonHook& /*hook*/, void (* /*function*/)(void*), void* /*argument*/) {}
void pop_abandon_hook(AbandonHook& /*hook*/) {}
#endif

int defer_cancellation() {
  int previous = PTHREAD_CANCEL_DEFERRED;
  pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &previous);
  return previous;
}

void resume_cancellation(int previous) {
  if (previous != PTHREAD_CANCEL_DEFERRED) pthread_setcanceltype(previous, &previous);
}

}  // namespace lock2::platform
