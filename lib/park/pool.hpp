// Records that are never unmapped, named by an index from 1. Zeroed memory is an empty pool. No step takes a lock, so a
// thread that stops or vanishes loses one record at most.
#pragma once

#include <array>
#include <bit>

#include "lib/atomic.hpp"
#include "lib/thread_slot.hpp"

namespace lock2::internal {

// A Record starts as zeros, and has an atomic std::uint32_t `next_free`.
template <class Record>
class Pool {
 public:
  LOCK2_NOINLINE Record& operator[](std::uint32_t index) {
    const std::uint32_t chunk = chunk_of(index);
    return static_cast<Record*>(load<kAcquire>(chunks_[chunk]))[index - 1 - kFirstChunk * ((1U << chunk) - 1)];
  }

  // Returns 0 if there is no memory. Every index fits in 24 bits.
  std::uint32_t take() {
    for (;;) {
      const std::uint64_t top = load<kAcquire>(free_);
      const auto index = static_cast<std::uint32_t>(top);
      if (index == 0) return make();
      if (replace_top(top, load<kRelaxed>((*this)[index].next_free))) return index;
    }
  }

  void give_back(std::uint32_t index) {
    for (;;) {
      const std::uint64_t top = load<kRelaxed>(free_);
      store<kRelaxed>((*this)[index].next_free, static_cast<std::uint32_t>(top));
      if (replace_top(top, index)) return;
    }
  }

 private:
  // Each chunk is twice as large as the one before.
  static constexpr std::uint32_t kFirstChunk = limits::kFirstChunk;

  static std::uint32_t chunk_of(std::uint32_t index) {
    return static_cast<std::uint32_t>(std::bit_width(((index - 1) / kFirstChunk + 1) / 2));
  }

  // The upper half is a version, so that this fails if the top record has left and come back.
  bool replace_top(std::uint64_t top, std::uint32_t index) {
    return cas<kAcqRel>(free_, top, ((top >> 32) + 1) << 32 | index);
  }

  // A chunk that loses the race is never touched, and so costs only addresses.
  LOCK2_COLD std::uint32_t make() {
    for (;;) {
      const std::uint32_t index = load<kRelaxed>(count_) + 1;
      const std::uint32_t chunk = chunk_of(index);
      if (chunk == chunks_.size()) return 0;
      if (load<kAcquire>(chunks_[chunk]) == nullptr) {
        void* mapped = platform::map_forever(sizeof(Record) * kFirstChunk << chunk);
        if (mapped == nullptr) return 0;
        cas<kAcqRel>(chunks_[chunk], nullptr, mapped);
      }
      if (cas<kRelaxed>(count_, index - 1, index)) return index;
    }
  }

  alignas(64) std::uint64_t free_;
  std::uint32_t count_;
  alignas(64) std::array<void*, 18> chunks_;
};

}  // namespace lock2::internal
