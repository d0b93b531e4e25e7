// Parking on WaitOnAddress, from Windows 8. It cannot stand in for a futex, because it reads the word in user mode,
// where a condition variable may have been unmapped.
#include <atomic>
#include <new>

#include "platform/park/no_futex.hpp"
#include "platform/windows/win32.hpp"

#ifdef _MSC_VER
#pragma comment(lib, "synchronization")
#endif

namespace lock2::platform {
namespace {

using Event = std::atomic<std::uint32_t>;

Event& event_of(Sema& sema) { return *std::launder(reinterpret_cast<Event*>(sema.storage)); }

// Rounded up, so that the end of a wait is not spent spinning.
DWORD milliseconds_left(Timeout until) {
  if (until.kind == Timeout::Kind::kNever) return INFINITE;
  return static_cast<DWORD>((next_slice(until) + kMillisecond - 1) / kMillisecond);
}

}  // namespace

Parker parker() { return Parker::kWindows; }

void semacreate(Sema& sema) { new (sema.storage) Event(0); }

void semadestroy(Sema& /*sema*/) {}

bool semasleep(Sema& sema, Timeout timeout) {
  const KeepLastError keep_last_error;
  Event& event = event_of(sema);
  const Timeout until = to_absolute(timeout);
  // The shortest sleep lasts until the next timer tick, by default up to 15.6 ms, so a nap of microseconds yields.
  const bool yields = timeout.kind == Timeout::Kind::kRelative && timeout.nanos < kMillisecond;
  for (std::uint32_t lowered = 0; event.exchange(lowered, std::memory_order_acquire) == lowered;) {
    const DWORD milliseconds = milliseconds_left(until);
    if (milliseconds == 0) return false;
    if (yields) {
      osyield();
    } else {
      WaitOnAddress(&event, &lowered, sizeof lowered, milliseconds);
    }
  }
  return true;
}

void semawakeup(Sema& sema) {
  event_of(sema).store(1, std::memory_order_release);
  WakeByAddressSingle(&event_of(sema));
}

}  // namespace lock2::platform
