#include <lock2/detail/thread.h>

#include <cstdlib>
#include <cstring>

#include "platform/windows/win32.hpp"

namespace lock2::platform {
namespace {

Nanos wall_clock() {
  constexpr Nanos kTick = 100;
  constexpr Nanos kTicksFrom1601To1970 = 116'444'736'000'000'000;
  FILETIME time;
  GetSystemTimePreciseAsFileTime(&time);
  return ((Nanos{time.dwHighDateTime} << 32 | time.dwLowDateTime) - kTicksFrom1601To1970) * kTick;
}

Nanos monotonic_clock() {
  LARGE_INTEGER ticks;
  LARGE_INTEGER hertz;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&hertz);
  return ticks.QuadPart / hertz.QuadPart * kSecond + ticks.QuadPart % hertz.QuadPart * kSecond / hertz.QuadPart;
}

}  // namespace

Nanos now(Timeout::Kind clock) { return clock == Timeout::Kind::kRealtime ? wall_clock() : monotonic_clock(); }

void osyield() { SwitchToThread(); }

std::uintptr_t thread_self() {
#if defined(__x86_64__) && !defined(__arm64ec__)
  return lock2_thread_self();  // Inline there. mingw's NtCurrentTeb trips GCC's array-bounds warning.
#else
  return reinterpret_cast<std::uintptr_t>(NtCurrentTeb());
#endif
}

std::uint32_t fork_epoch() { return 1; }

void* map_forever(std::size_t bytes) {
  const KeepLastError keep_last_error;
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

// In Wine 8, FlushProcessWriteBuffers is a stub that reports success, so no version of Wine is trusted with it.
bool has_process_barrier() {
  const KeepLastError keep_last_error;
  return GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version") == nullptr;
}

bool process_barrier() {
  FlushProcessWriteBuffers();
  return true;
}

#ifdef _MSC_VER
#pragma warning(suppress : 4996)  // The replacements for getenv need a buffer.
#endif
const char* environment(const char* name) { return std::getenv(name); }

// A program with no standard error sends the line to the debugger instead.
void report(const char* message) {
  const KeepLastError keep_last_error;
  const char* const line[] = {"lock2: ", message, "\n"};
  for (const char* part : line) {
    DWORD written = 0;
    if (!WriteFile(GetStdHandle(STD_ERROR_HANDLE), part, static_cast<DWORD>(std::strlen(part)), &written, nullptr)) {
      OutputDebugStringA(part);
    }
  }
}

}  // namespace lock2::platform
