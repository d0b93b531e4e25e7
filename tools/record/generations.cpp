#include "tools/record/generations.hpp"

namespace lock2::record {
namespace {

constinit std::atomic<std::uint32_t> last_generation{0};

// How often a new lock has been made at each address. Addresses must not share a count, or making a lock at one would
// make the checker forget the lock at the other.
using Renewals = Table<std::atomic<std::uint32_t>, 20>;

// Plain zeros, since Clang gives up on so large a constant and would clear it in a constructor.
Renewals& renewals() {
  alignas(Renewals) static unsigned char storage[sizeof(Renewals)];
  return *reinterpret_cast<Renewals*>(storage);
}

Id entry_for(const void* lock, bool may_add) {
  return renewals().intern(
      mix(0, reinterpret_cast<std::uintptr_t>(lock)), [](std::atomic<std::uint32_t>& /*count*/) {}, may_add);
}

}  // namespace

std::uint32_t generation_of_slow(CheckRecording& recording, const void* lock, std::uint32_t* spare) {
  if (spare == nullptr) {
    if (const Id entry = entry_for(lock, true)) return renewals()[entry].load(std::memory_order_relaxed);
    recording.lost_generations.fetch_add(1, std::memory_order_relaxed);
    return 0;
  }
  const std::atomic_ref word(*spare);
  std::uint32_t generation = 0;
  const std::uint32_t fresh = last_generation.fetch_add(2, std::memory_order_relaxed) + 1;
  return word.compare_exchange_strong(generation, fresh, std::memory_order_relaxed) ? fresh : generation;
}

// Generations in the table are even and those in a spare word are odd, so the two kinds never collide.
void start_generation(const void* lock) {
  if (const Id entry = entry_for(lock, false)) renewals()[entry].fetch_add(2, std::memory_order_relaxed);
}

}  // namespace lock2::record
