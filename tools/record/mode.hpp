// The ways to hold a lock or ask for it, and which of them wait for which.
#pragma once

#include <array>
#include <cstdint>

namespace lock2::record {

enum class Mode : std::uint8_t {
  kExclusive,  // A mutex, or a write lock.
  kRead,
  kUpgradable,
  // The rest are only asked for. Once granted, they are kExclusive and kUpgradable.
  kUpgrade,           // The write lock, by the thread that has the upgradable one.
  kNestedUpgradable,  // The upgradable lock, by a thread that has a read lock and so passes waiting writers.
};

inline constexpr std::array kModes = {Mode::kRead, Mode::kExclusive, Mode::kUpgradable, Mode::kUpgrade,
                                      Mode::kNestedUpgradable};

constexpr Mode once_granted(Mode wanted) {
  if (wanted == Mode::kUpgrade) return Mode::kExclusive;
  return wanted == Mode::kNestedUpgradable ? Mode::kUpgradable : wanted;
}

// Whether a thread that asks for `wanted` has to wait for one that has `held`.
constexpr bool waits_for(Mode wanted, Mode held) {
  switch (wanted) {
    case Mode::kRead:
      return held == Mode::kExclusive;
    case Mode::kUpgradable:
      return held != Mode::kRead;
    case Mode::kUpgrade:
      return held == Mode::kRead;
    case Mode::kNestedUpgradable:
      return held == Mode::kUpgradable;
    default:
      return true;
  }
}

// Whether it also waits for a writer that is only waiting, if the rwlock prefers writers.
constexpr bool yields_to_writers(Mode wanted) { return wanted == Mode::kRead || wanted == Mode::kUpgradable; }

}  // namespace lock2::record
