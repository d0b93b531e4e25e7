#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace lock2::record {

// A lock-free map from well-mixed hashes to small values, which may forget any of them. Key and value share a word,
// so a lookup is one load, and keys that differ only in their lowest `value_bits` count as equal.
template <unsigned bucket_bits, unsigned value_bits>
class Cache {
 public:
  // 0 if there is none.
  [[nodiscard]] std::uint32_t find(std::uint64_t hash) const {
    for (const std::atomic<std::uint64_t>& way : buckets_[hash >> (64 - bucket_bits)]) {
      const std::uint64_t difference = way.load(std::memory_order_acquire) ^ tag(hash);
      if (difference <= kMaxValue) return static_cast<std::uint32_t>(difference);
    }
    return 0;
  }

  void add(std::uint64_t hash, std::uint32_t value) {
    Bucket& bucket = buckets_[hash >> (64 - bucket_bits)];
    std::size_t way = 0;
    while (way < kWays && bucket[way].load(std::memory_order_relaxed) != 0) ++way;
    if (way == kWays) way = evictions_.fetch_add(1, std::memory_order_relaxed) % kWays;
    bucket[way].store(tag(hash) | value, std::memory_order_release);
  }

  void clear() {
    for (Bucket& bucket : buckets_) {
      for (std::atomic<std::uint64_t>& way : bucket) {
        if (way.load(std::memory_order_relaxed) != 0) way.store(0, std::memory_order_relaxed);
      }
    }
  }

 private:
  static constexpr std::size_t kWays = 4;
  static constexpr std::uint64_t kMaxValue = (std::uint64_t{1} << value_bits) - 1;
  using Bucket = std::array<std::atomic<std::uint64_t>, kWays>;

  // The bucket already stands for the top bits.
  static std::uint64_t tag(std::uint64_t hash) { return hash << bucket_bits & ~kMaxValue; }

  alignas(64) std::array<Bucket, std::size_t{1} << bucket_bits> buckets_{};
  std::atomic<std::size_t> evictions_{0};
};

}  // namespace lock2::record
