// The spin clock of AArch64, at frequencies that no emulator lets a program choose. It holds if it compiles.
#include "platform/counter.hpp"

namespace lock2::platform {

constexpr bool is_about_a_second(Nanos nanos) { return nanos > kSecond / 2 && nanos < kSecond * 2; }

static_assert(ticks_to_nanos(1'000'000, 1'000'000) == kSecond);
static_assert(ticks_to_nanos(2'000'000'000, 2'000'000'000) == kSecond);
static_assert(is_about_a_second(ticks_to_nanos(19'200'000, 0)) && is_about_a_second(ticks_to_nanos(24'000'000, 0)));

}  // namespace lock2::platform
