#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace lock2::record {

using Id = std::uint32_t;  // Of a table's entry. 0 is none.

inline constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  const std::uint64_t product = (hash ^ value) * kGoldenRatio;
  return (product ^ product >> 32) + kGoldenRatio;
}

constexpr std::uint64_t mix_text(std::uint64_t hash, std::string_view text) {
  for (const char letter : text) hash = mix(hash, static_cast<unsigned char>(letter));
  return hash;
}

// Entries found by a hash of their contents. Equal hashes count as equal contents.
template <class Entry, unsigned bits>
class Table {
 public:
  static constexpr Id kCapacity = Id{1} << bits;

  // Returns 0 if the entry is missing and there is no room, or `may_add` is false. Any number of callers may run
  // `fill` at once: none waits for another, which could be stopped or dead.
  template <class Fill>
  Id intern(std::uint64_t hash, Fill fill, bool may_add = true) {
    constexpr Id kProbes = 32;
    const std::uint64_t key = (hash & ~kFilled) | kClaimed;
    for (Id probe = 0; probe < kProbes; ++probe) {
      const Id index = static_cast<Id>((hash >> (64 - bits)) + probe) % kCapacity;
      std::uint64_t seen = keys_[index].load(std::memory_order_acquire);
      if (seen == (key | kFilled)) return index + 1;
      if (seen == 0 && !may_add) break;
      if (seen == 0 && keys_[index].compare_exchange_strong(seen, key)) {
        size_.fetch_add(1, std::memory_order_relaxed);
      } else if ((seen & ~kFilled) != key) {
        continue;
      }
      fill(entries_[index]);
      keys_[index].store(key | kFilled, std::memory_order_release);
      return index + 1;
    }
    return 0;
  }

  // `id` is from intern.
  Entry& operator[](Id id) { return entries_[id - 1]; }

  // Null if `id` names no entry.
  [[nodiscard]] const Entry* find(Id id) const {
    const bool filled = id - 1 < kCapacity && (keys_[id - 1].load(std::memory_order_acquire) & kFilled) != 0;
    return filled ? &entries_[id - 1] : nullptr;
  }

  [[nodiscard]] Id size() const { return size_.load(std::memory_order_relaxed); }

 private:
  static constexpr std::uint64_t kFilled = 1;
  static constexpr std::uint64_t kClaimed = 2;

  std::atomic<Id> size_;
  std::array<std::atomic<std::uint64_t>, kCapacity> keys_;
  std::array<Entry, kCapacity> entries_;
};

}  // namespace lock2::record
