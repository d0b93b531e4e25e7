// Shared by the files that run on Windows.
#pragma once

#if defined(_WIN32_WINNT) && _WIN32_WINNT < 0x0602
#undef _WIN32_WINNT
#define _WIN32_WINNT 0x0602  // Windows 8, for WaitOnAddress.
#endif
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include "platform/timeout.hpp"

namespace lock2::platform {

// The last error is to Windows what errno is to POSIX.
class KeepLastError {
 public:
  KeepLastError() = default;
  KeepLastError(const KeepLastError&) = delete;
  KeepLastError& operator=(const KeepLastError&) = delete;
  ~KeepLastError() { SetLastError(saved_); }

 private:
  DWORD saved_ = GetLastError();
};

}  // namespace lock2::platform
