// The memory that all locks share, among all copies of the library. It is never unmapped, so a thread may use it when
// the lock that it came for may already be freed. Locks find their entries by hashing their addresses.
#pragma once

#include <lock2/detail/word.h>

#include <array>
#include <atomic>

#include "lib/core/pool.hpp"
#include "lib/offers.hpp"
#include "lib/thread_slot.hpp"

namespace lock2::internal {

struct Awaiter;
struct M;

struct Commons {
  // Raise it with any change to this layout, to an M, or to the meaning of a lock's bits.
  static constexpr std::uint32_t kFormat = 2;

  static constexpr unsigned kBucketBits = limits::kBucketBits;
  static constexpr unsigned kReaderBits = limits::kReaderBits;
  static constexpr std::size_t kRows = limits::kRows;
  static constexpr unsigned kColumnBits = 3;

  struct alignas(64) Bucket {
    std::uint64_t waitm;   // The oldest M of the line. See m.hpp.
    std::uint64_t newest;  // Where the line probably ends.
    std::uint64_t joins;
    std::uint64_t nobody;       // The token of the last wake-up that found no sleeper.
    std::uint64_t spinner;      // See cond.cpp,
    std::uint64_t timed_out;    // for both of these.
    std::uint64_t relay;        // See relay.hpp,
    std::uint32_t relay_bars;   // for both of these.
    std::uint32_t has_threads;  // One has slept here in the kernel's queue, at some time.
  };

  // See lock2_parkings.
  std::array<std::uint32_t, LOCK2_PARKINGS_STRIDE << LOCK2_PARKINGS_BITS> parkings;
  std::array<Bucket, std::size_t{1} << kBucketBits> buckets;

  Pool<M> ms;

  // See rwlock/readers.hpp.
  struct Reader {
    void* thread;
    std::uint32_t row;  // Plus one.
  };
  alignas(64) std::uint32_t reader_count;
  void* read_notes;
  alignas(64) std::array<Reader, std::size_t{1} << kReaderBits> readers;
  alignas(128) std::array<std::array<void*, std::size_t{1} << kColumnBits>, kRows> rows;

  Pool<Awaiter> awaiters;  // See await.cpp.
  Offers offers;

  // See local_spin.hpp.
  struct alignas(64) SpinLine {
    std::uint32_t notice;
  };
  std::array<SpinLine, limits::kSpinLines> spin_lines;
};

extern Hint<Commons*> known_commons;
Commons& find_commons();

inline Commons& commons() {
  Commons* known = known_commons.get();
  return LOCK2_LIKELY(known != nullptr) ? *known : find_commons();
}

inline std::uint32_t& parkings_of(const void* lock) { return commons().parkings[lock2_word_parkings_index(lock)]; }

inline Commons::Bucket& bucket_of(const void* address) {
  return commons().buckets[spread<Commons::kBucketBits>(reinterpret_cast<std::uintptr_t>(address))];
}

// A hash of an address and a count, which identifies one wake-up or signal in a shared bucket. It is always even.
inline std::uint64_t token(const void* address, std::uint32_t count) {
  return (reinterpret_cast<std::uintptr_t>(address) * std::uint64_t{0x9e3779b97f4a7c15} + count) * 2;
}

}  // namespace lock2::internal
