// In place of platform/posix/system_calls.cpp: a sandbox may kill for any call that glibc's locks would not make.
#include <atomic>

#include "lib/reader_slots.hpp"
#include "platform/posix/posix.hpp"

namespace lock2::platform {
namespace {

constinit std::atomic<std::uint32_t> epochs_begun{0};
alignas(4096) unsigned char reader_table[internal::ReaderSlots::kTableBytes];
alignas(4096) unsigned char futex_bells[4096];

}  // namespace

// A child inherits the count, so its epoch is later than those of all its ancestors.
std::uint32_t new_epoch() { return epochs_begun.fetch_add(1) % kMaxEpoch + 1; }

// Its two users are told apart by size, and threads that race to map one table may as well get the same.
void* map_forever(std::size_t bytes) {
  static_assert(sizeof reader_table != sizeof futex_bells);
  return bytes == sizeof reader_table ? reader_table : bytes == sizeof futex_bells ? futex_bells : nullptr;
}

}  // namespace lock2::platform
