// The memory that the recorded processes share with the lock2 command. It has a fixed size, starts as zeros, and is
// up to date at every instant, so a process may end in any way. Its tables take no lock, and their entries never move.
//
// A faulty program can write all over it, so the command checks every index that it reads here.
#pragma once

#include <sys/stat.h>

#include "tools/record/census.hpp"

namespace lock2::record {

using Nanos = std::int64_t;  // On CLOCK_MONOTONIC.

// 0 if there is no such regular file.
inline std::int64_t modification_time(const char* path) {
  struct stat status {};
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return 0;
  return status.st_mtim.tv_sec * std::int64_t{1'000'000'000} + status.st_mtim.tv_nsec + 1;
}

// An executable or a shared library.
struct Module {
  Path path;
  std::int64_t modified;  // Shows whether the file is still the one that was loaded.
};

// An address as it stands in a module's file, which is the same in every process. With no module, it is the address
// in memory.
struct Place {
  std::uint64_t bits;

  static constexpr unsigned kAddressBits = 48;
  static constexpr std::uint64_t kAddressMask = (std::uint64_t{1} << kAddressBits) - 1;

  static Place in(Id module, std::uint64_t address) {
    return {std::uint64_t{module} << kAddressBits | (address & kAddressMask)};
  }
  [[nodiscard]] Id module() const { return static_cast<Id>(bits >> kAddressBits); }
  [[nodiscard]] std::uint64_t address() const { return bits & kAddressMask; }
};

inline constexpr std::uint32_t kMaxFrames = 63;

struct Stack {
  std::uint32_t depth;
  std::array<Place, kMaxFrames> calls;  // Innermost first. Each is inside its call instruction.
};

// One process between execs. The pid alone would not tell those apart, and can be reused.
struct alignas(8) Process {
  std::uint32_t serial;
  std::int32_t pid;

  bool operator==(const Process&) const = default;
};

// What the recordings of profile and check start with.
struct Common {
  // These two return 0 if the table is full.

  Id add_module(const Path& path) {
    const Module module{path, modification_time(path.letters.data())};
    const std::uint64_t hash = mix_text(static_cast<std::uint64_t>(module.modified), path.view());
    const Id id = modules.intern(hash, [&](Module& entry) { entry = module; });
    if (id == 0) lost_modules.fetch_add(1, std::memory_order_relaxed);
    return id;
  }

  Id add_stack(const Stack& stack) {
    std::uint64_t hash = 0;
    for (std::uint32_t index = 0; index < stack.depth; ++index) hash = mix(hash, stack.calls[index].bits);
    const Id id = stacks.intern(hash, [&](Stack& entry) { entry = stack; });
    if (id == 0) lost_stacks.fetch_add(1, std::memory_order_relaxed);
    return id;
  }

  Census census;
  std::atomic<std::uint64_t> era;  // Changes when the command empties `stacks`, so that no old id is used again.
  std::atomic<std::uint64_t> lost_modules;
  std::atomic<std::uint64_t> lost_stacks;
  Table<Module, 13> modules;
  Table<Stack, 17> stacks;
};

}  // namespace lock2::record
