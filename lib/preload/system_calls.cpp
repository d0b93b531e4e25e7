// In place of platform/posix/system_calls.cpp and platform/copies.cpp: a sandbox may kill for any call that glibc's
// locks would not make, and no other copy of the library uses the program's pthread objects.
#include <atomic>

#include "lib/rwlock/readers.hpp"
#include "platform/posix/posix.hpp"

namespace lock2::platform {
namespace {

constinit std::atomic<std::uint32_t> epochs_begun{0};

}  // namespace

// A child inherits the count, so its epoch is later than those of all its ancestors.
std::uint32_t new_epoch() { return epochs_begun.fetch_add(1) % kMaxEpoch + 1; }

void* map_forever(std::size_t /*bytes*/) { return nullptr; }

// The pthread calls need no table but that of the read holds.
void* share_with_copies(std::size_t /*bytes*/, std::uint32_t /*format*/) {
  static constinit internal::Commons commons{};
  static constinit internal::ReaderTable readers{};
  commons.readers.provide(readers);
  return &commons;
}

}  // namespace lock2::platform
