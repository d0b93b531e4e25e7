#include "platform/platform.hpp"

#if defined(_MSC_VER)
#include <intrin.h>
#endif
#if defined(__aarch64__)
#include "platform/counter.hpp"
#endif

namespace lock2::platform {

#if defined(__x86_64__) || defined(__i386__) || defined(_M_X64)

void procyield(std::uint32_t pauses) {
  for (; pauses != 0; --pauses) {
#ifdef _MSC_VER
    _mm_pause();
#else
    __builtin_ia32_pause();
#endif
  }
}

// Time stamp counters tick at 2 to 4 GHz. Assuming 2.67 GHz is close enough for spins, and needs no calibration.
Nanos spin_clock() {
#ifdef _MSC_VER
  const std::uint64_t ticks = __rdtsc();
#else
  const std::uint64_t ticks = __builtin_ia32_rdtsc();
#endif
  return static_cast<Nanos>(ticks / 4 + ticks / 8);
}

#elif defined(__aarch64__)

// YIELD does nothing on a core without hardware threads. ISB drains the pipeline, which takes about as long as PAUSE.
void procyield(std::uint32_t pauses) {
  for (; pauses != 0; --pauses) asm volatile("isb");
}

Nanos spin_clock() {
  std::uint64_t ticks = 0;
  std::uint64_t hertz = 0;
  asm volatile("mrs %0, cntvct_el0\n\tmrs %1, cntfrq_el0" : "=r"(ticks), "=r"(hertz));
  return ticks_to_nanos(ticks, hertz);
}

#else

void procyield(std::uint32_t pauses) {
  for (; pauses != 0; --pauses) spin_clock();
}

Nanos spin_clock() { return now(Timeout::Kind::kMonotonic); }

#endif

}  // namespace lock2::platform
