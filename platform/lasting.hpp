// Memory that a copy of the library can find after all the earlier copies have been unloaded. A lock may have outlived
// them, with a read hold or a monitor's record that is known only there.
//
// find_or_map_lasting(bytes, format) returns what an earlier call with that format returned, or else maps new memory.
// It returns null if there is none.
#pragma once

#include <array>
#include <atomic>

#include "platform/platform.hpp"

#if defined(__linux__) && defined(__GLIBC__) && !defined(LOCK2_CUSTOM_PLATFORM)

#include <gnu/libc-version.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "platform/park/futex.hpp"
#include "platform/posix/posix.hpp"

namespace lock2::platform {

// Follows the memory, and tells it from whatever else may be mapped there.
class Signature {
 public:
  void sign(std::uint32_t format) {
    format_ = format;
    stamp_.store(stamp(), std::memory_order_release);
  }

  // It may be unmapped or unreadable, so the kernel looks first: a futex wait times out only if the word matches.
  [[nodiscard]] bool is_signed(std::uint32_t format) const {
    const std::array<std::int64_t, 2> no_time{};
    while (syscall(kFutexCall, &stamp_, kFutexWaitRelative, stamp(), &no_time) == 0 || errno == EINTR) {
    }
    return errno == ETIMEDOUT && stamp_.load(std::memory_order_acquire) == stamp() && format_ == format;
  }

 private:
  [[nodiscard]] std::uint32_t stamp() const {
    return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(this) >> 12) * 0x9e3779b1U | 1;
  }

  std::atomic<std::uint32_t> stamp_;
  std::uint32_t format_;
};

// If the loader is itself the program, the kernel does not give its address. One in libc then serves.
inline std::uintptr_t loaders_address() {
  const std::uintptr_t base = getauxval(AT_BASE);
  return base != 0 ? base : reinterpret_cast<std::uintptr_t>(gnu_get_libc_version());
}

// The memory goes at the first free address of a series that starts 16 MB below the loader and gets ever sparser, so
// that no reservation covers it all. A later copy has to look at each, since the nearer ones may be free by then.
inline void* find_or_map_lasting(std::size_t bytes, std::uint32_t format) {
  const KeepErrno keep_errno;
  const std::uintptr_t loader = loaders_address() & ~0xffffUL;
  const std::size_t size = bytes + sizeof(Signature);
  const auto signature_of = [bytes](char* memory) { return reinterpret_cast<Signature*>(memory + bytes); };
  char* fresh = nullptr;
  for (std::uint64_t distance = 1 << 24; distance < loader; distance <<= sizeof(void*) / 4) {
    char* place = reinterpret_cast<char*>(loader - static_cast<std::uintptr_t>(distance));
    void* mapped = mmap(place, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == place && fresh == nullptr) {
      fresh = place;
    } else if (mapped != MAP_FAILED) {
      munmap(mapped, size);
    }
    if (mapped != place && signature_of(place)->is_signed(format)) {
      if (fresh != nullptr) munmap(fresh, size);
      return place;
    }
  }
  if (fresh == nullptr) return map_forever(bytes);
  signature_of(fresh)->sign(format);
  return fresh;
}

}  // namespace lock2::platform

#elif defined(_WIN32) && !defined(LOCK2_CUSTOM_PLATFORM)

#include "platform/windows/win32.hpp"

namespace lock2::platform {

// A named section holds the address, and lasts as long as its first handle, which is never closed. The heap's random
// address is in the name, so that another process cannot create the section first.
inline void* find_or_map_lasting(std::size_t bytes, std::uint32_t format) {
  const KeepLastError keep_last_error;
  const std::array<std::uint64_t, 2> parts = {std::uint64_t{GetCurrentProcessId()} << 32 | format,
                                              reinterpret_cast<std::uintptr_t>(GetProcessHeap())};
  std::array<char, 39> name = {"lock2-"};
  for (std::size_t digit = 0; digit < 32; ++digit) {
    name[6 + digit] = static_cast<char>('a' + (parts[digit / 16] >> digit % 16 * 4 & 15));
  }
  HANDLE section = CreateFileMappingA(INVALID_HANDLE_VALUE, nullptr, PAGE_READWRITE, 0, sizeof(void*), name.data());
  auto* address = static_cast<void**>(MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, 0));
  if (address == nullptr) return map_forever(bytes);
  if (*address == nullptr) {
    *address = map_forever(bytes);
  } else {
    CloseHandle(section);
  }
  void* memory = *address;
  UnmapViewOfFile(address);
  return memory;
}

}  // namespace lock2::platform

#else

namespace lock2::platform {

// musl never unloads a library. On the other systems, one copy has to stay loaded.
inline void* find_or_map_lasting(std::size_t bytes, std::uint32_t /*format*/) { return map_forever(bytes); }

}  // namespace lock2::platform

#endif
