// Parking on WaitOnAddress, from Windows 8.
#include <atomic>
#include <new>

#include "platform/windows/win32.hpp"

#ifdef _MSC_VER
#pragma comment(lib, "synchronization")
#endif

namespace lock2::platform {
namespace {

using WakeupCount = std::atomic<std::uint32_t>;

WakeupCount& wakeup_count(Sema& sema) { return *std::launder(reinterpret_cast<WakeupCount*>(sema.storage)); }

// Rounded up, so that the end of a wait is not spent spinning.
DWORD milliseconds_left(Timeout until) {
  if (until.kind == Timeout::Kind::kNever) return INFINITE;
  return static_cast<DWORD>((next_slice(until) + kMillisecond - 1) / kMillisecond);
}

}  // namespace

void semacreate(Sema& sema) { new (sema.storage) WakeupCount(0); }

void semadestroy(Sema& /*sema*/) {}

bool semasleep(Sema& sema, std::uint32_t taken, Timeout timeout) {
  const KeepLastError keep_last_error;
  WakeupCount& word = wakeup_count(sema);
  // The shortest sleep lasts until the next timer tick, by default up to 15.6 ms. A nap of microseconds may end early.
  if (timeout.kind == Timeout::Kind::kRelative && timeout.nanos < kMillisecond) {
    osyield();
    return word.load(std::memory_order_acquire) != taken;
  }
  const Timeout until = to_absolute(timeout);
  while (word.load(std::memory_order_acquire) == taken) {
    const DWORD milliseconds = milliseconds_left(until);
    if (milliseconds == 0) return false;
    WaitOnAddress(&word, &taken, sizeof taken, milliseconds);
  }
  return true;
}

void semawakeup(Sema& sema) {
  WakeupCount* word = &wakeup_count(sema);
  word->fetch_add(1, std::memory_order_release);
  // The word may be gone by now. Windows uses only its address, and every waiter allows for stray wake-ups.
  WakeByAddressSingle(word);
}

}  // namespace lock2::platform
