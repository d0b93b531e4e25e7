// A monitor's mark as a value. <lock2/detail/mark.h> defines every bit, and the protocol.
#pragma once

#include <lock2/monitor.h>

#include "lib/atomic.hpp"
#include "lib/thread_slot.hpp"

namespace lock2::internal::monitor {

enum class Tag : std::uint8_t {
  kFresh = LOCK2_MARK_FRESH,
  kThin = LOCK2_MARK_THIN,
  kBiased = LOCK2_MARK_BIASED,
  kRevoking = LOCK2_MARK_REVOKING,
  kFat = LOCK2_MARK_FAT,
};

class Mark {
 public:
  constexpr Mark() = default;

  static Mark unlocked() { return Mark(LOCK2_MARK_THIN); }
  static Mark thin(std::uintptr_t owner) { return Mark(lock2_mark_thin(owner)); }
  static Mark pointing(Tag tag, const void* target) {
    return Mark(reinterpret_cast<std::uintptr_t>(target) | static_cast<std::uint64_t>(tag));
  }

  static Mark in(const std::uint64_t& word) { return Mark(lock2_atomic_load_u64(&word)); }
  void store_in(std::uint64_t& word) const { lock2_atomic_store_u64(&word, bits_); }
  // Returns false if `word` no longer holds this mark.
  bool replace(std::uint64_t& word, Mark next) const { return lock2_atomic_cas_u64(&word, bits_, next.bits_); }

  [[nodiscard]] Tag tag() const { return static_cast<Tag>(bits_ & LOCK2_MARK_TAG); }
  [[nodiscard]] bool is_thin_and_held() const { return tag() == Tag::kThin && *this != unlocked(); }
  bool operator==(const Mark&) const = default;

  // For a thin mark.
  [[nodiscard]] std::uintptr_t owner() const { return static_cast<std::uintptr_t>(bits_ >> LOCK2_MARK_OWNER_SHIFT); }
  [[nodiscard]] bool is_mine() const { return thin(owner()) == thin(lock2_thread_self()); }
  [[nodiscard]] std::uint32_t reentries() const { return static_cast<std::uint32_t>(bits_ / kReentry) & kFull; }
  [[nodiscard]] bool is_full() const { return reentries() == kFull; }
  [[nodiscard]] Mark entered() const { return Mark(bits_ + kReentry); }
  [[nodiscard]] Mark exited() const { return reentries() == 0 ? unlocked() : Mark(bits_ - kReentry); }

  // The bias or record that any other mark points to.
  template <class T>
  [[nodiscard]] T& target() const {
    return *reinterpret_cast<T*>(static_cast<std::uintptr_t>(bits_ & ~std::uint64_t{LOCK2_MARK_TAG}));
  }

 private:
  static constexpr std::uint64_t kReentry = LOCK2_MARK_TAG + 1;
  static constexpr std::uint32_t kFull = (1U << LOCK2_MARK_OWNER_SHIFT) / kReentry - 1;

  explicit constexpr Mark(std::uint64_t bits) : bits_(bits) {}

  std::uint64_t bits_ = LOCK2_MARK_FRESH;
};

}  // namespace lock2::internal::monitor
