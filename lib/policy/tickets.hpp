// Spinners take tickets, so that only the first polls the lock closely. The word holds the next ticket in its upper
// half, and the first that is still out in its lower half.
#pragma once

#include "lib/atomic.hpp"

namespace lock2::internal {

class Ticket {
 public:
  static unsigned spinners_in(const std::uint32_t& word) { return spinners(load<kRelaxed>(word)); }

  explicit Ticket(std::uint32_t& word)
      : word_(word), number_(static_cast<std::uint16_t>((add<kRelaxed>(word, 1U << 16) >> 16) - 1)) {}

  // How many spinners are ahead. A ticket that was passed over has none.
  [[nodiscard]] unsigned place() const {
    const std::uint32_t seen = load<kRelaxed>(word_);
    return is_out(seen) ? static_cast<std::uint16_t>(number_ - seen) : 0;
  }

  // It passes over the tickets ahead too, which rids the queue of spinners that have stopped.
  void give_back() {
    for (std::uint32_t seen = 0; is_out(seen = load<kRelaxed>(word_));) {
      if (cas<kRelaxed>(word_, seen, (seen & ~0xffffU) | static_cast<std::uint16_t>(number_ + 1))) return;
    }
  }

 private:
  static unsigned spinners(std::uint32_t seen) { return static_cast<std::uint16_t>((seen >> 16) - seen); }

  [[nodiscard]] bool is_out(std::uint32_t seen) const {
    return static_cast<std::uint16_t>(number_ - seen) < spinners(seen);
  }

  std::uint32_t& word_;
  std::uint16_t number_;
};

}  // namespace lock2::internal
