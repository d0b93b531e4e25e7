// A whole platform file, for a system that has C11's threads, a monotonic clock, and neither fork nor signals.
// Copy it to start a port. platform/platform.hpp says what each function owes.
#include <threads.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <new>

#include "platform/park/no_futex.hpp"
#include "platform/timeout.hpp"

namespace lock2::platform {
namespace {

struct Event {
  mtx_t mutex;
  cnd_t raised;
  bool is_raised;
};
static_assert(sizeof(Event) <= sizeof(Sema));

Event& event_of(Sema& sema) { return *std::launder(reinterpret_cast<Event*>(sema.storage)); }

}  // namespace

Parker parker() { return Parker::kCustom; }

void semacreate(Sema& sema) {
  Event& event = *new (sema.storage) Event{};
  mtx_init(&event.mutex, mtx_plain);
  cnd_init(&event.raised);
}

void semadestroy(Sema& sema) {
  cnd_destroy(&event_of(sema).raised);
  mtx_destroy(&event_of(sema).mutex);
}

bool semasleep(Sema& sema, Timeout timeout) {
  Event& event = event_of(sema);
  const Timeout until = to_absolute(timeout);
  mtx_lock(&event.mutex);
  while (!event.is_raised) {
    if (until.kind == Timeout::Kind::kNever) {
      cnd_wait(&event.raised, &event.mutex);
    } else if (const Nanos slice = next_slice(until); slice != 0) {
      const Nanos end = now(Timeout::Kind::kRealtime) + slice;
      const timespec time{end / kSecond, end % kSecond};
      cnd_timedwait(&event.raised, &event.mutex, &time);
    } else {
      break;
    }
  }
  const bool woken = event.is_raised;
  event.is_raised = false;
  mtx_unlock(&event.mutex);
  return woken;
}

void semawakeup(Sema& sema) {
  Event& event = event_of(sema);
  mtx_lock(&event.mutex);
  event.is_raised = true;
  cnd_signal(&event.raised);
  mtx_unlock(&event.mutex);
}

Nanos now(Timeout::Kind clock) {
  timespec time{};
  clock_gettime(clock == Timeout::Kind::kRealtime ? CLOCK_REALTIME : CLOCK_MONOTONIC, &time);
  return Nanos{time.tv_sec} * kSecond + time.tv_nsec;
}

void osyield() { thrd_yield(); }

std::uintptr_t thread_self() { return static_cast<std::uintptr_t>(thrd_current()); }

std::uint32_t fork_epoch() { return 1; }

// From a static arena, which will do as long as the library is never unloaded.
void* map_forever(std::size_t bytes) {
  constexpr std::size_t kPage = 4096;
  alignas(kPage) static unsigned char arena[std::size_t{64} << 20];
  static constinit std::atomic<std::size_t> used{0};
  if (bytes > sizeof arena) return nullptr;
  const std::size_t size = (bytes + kPage - 1) / kPage * kPage;
  const std::size_t start = used.fetch_add(size, std::memory_order_relaxed);
  return start + size <= sizeof arena ? arena + start : nullptr;
}

bool has_process_barrier() { return false; }

bool process_barrier() { return false; }

const char* environment(const char* name) { return std::getenv(name); }

void report(const char* message) {
  const int saved = errno;
  std::fprintf(stderr, "lock2: %s\n", message);
  errno = saved;
}

}  // namespace lock2::platform
