// The spin schedule as a setting: its limits, its text form and LOCK2_SPIN.
#include <algorithm>
#include <cerrno>

#include "lib/policy/spin.hpp"

namespace lock2::internal {
namespace {

lock2_spin_t default_schedule() { return {kDefaultSpin, 0, 0, 0}; }

constexpr lock2_spin_t kGoSchedule{0, 4, 30, 1};
constexpr lock2_spin_t kLimits{1'000'000, 1'000, 1'000, 100};

// One word, so that a waiter never sees half of a change.
constexpr std::uint64_t pack(lock2_spin_t schedule) {
  return schedule.nanoseconds | std::uint64_t{schedule.rounds} << 24 | std::uint64_t{schedule.pauses} << 40 |
         std::uint64_t{schedule.yields} << 56;
}

constexpr lock2_spin_t unpack(std::uint64_t packed) {
  const auto field = [packed](unsigned shift, std::uint32_t mask) {
    return static_cast<std::uint32_t>(packed >> shift) & mask;
  };
  return {field(0, 0xffffff), field(24, 0xffff), field(40, 0xffff), field(56, 0xff)};
}

constexpr std::uint64_t kNotSet = ~std::uint64_t{0};
constinit std::atomic<std::uint64_t> packed_schedule{kNotSet};

bool is_valid(lock2_spin_t schedule) {
  return schedule.nanoseconds <= kLimits.nanoseconds && schedule.rounds <= kLimits.rounds &&
         schedule.pauses <= kLimits.pauses && schedule.yields <= kLimits.yields &&
         (schedule.nanoseconds == 0 || (schedule.rounds == 0 && schedule.pauses == 0));
}

// Not strtoul or strncasecmp: they depend on the locale, and the first sets errno and takes a minus sign.
class Scanner {
 public:
  explicit Scanner(const char* text) : next_(text) { skip_blanks(); }

  [[nodiscard]] bool at_end() const { return *next_ == '\0'; }

  bool word(const char* lower_case) {
    const char* text = next_;
    for (; *lower_case != '\0'; ++lower_case, ++text) {
      if ((*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) != *lower_case) return false;
    }
    next_ = text;
    skip_blanks();
    return true;
  }

  // Saturates just above the largest limit, so that a huge number is rejected instead of wrapping around.
  bool number(std::uint32_t& value) {
    const char* start = next_;
    for (value = 0; *next_ >= '0' && *next_ <= '9'; ++next_) {
      value = std::min(value * 10 + static_cast<std::uint32_t>(*next_ - '0'), kLimits.nanoseconds + 1);
    }
    const bool found = next_ != start;
    skip_blanks();
    return found;
  }

 private:
  void skip_blanks() {
    while (*next_ == ' ' || (*next_ >= '\t' && *next_ <= '\r')) ++next_;
  }

  const char* next_;
};

LOCK2_COLD bool scan_schedule(Scanner& text, lock2_spin_t& schedule) {
  if (text.word("off")) return true;
  const bool is_go = text.word("go");
  if (is_go || text.word("default") || text.at_end()) {
    schedule = is_go ? kGoSchedule : default_schedule();
    return true;
  }
  std::uint32_t first = 0;
  if (!text.number(first)) return false;
  if (text.word("ns")) {
    schedule.nanoseconds = first;
  } else if (text.word("us") || text.word("\xc2\xb5s") || text.word("\xce\xbcs")) {  // Both of Unicode's micro signs.
    schedule.nanoseconds = first * 1'000;
  } else if (text.word("ms")) {
    schedule.nanoseconds = std::min(first, 2U) * 1'000'000;
  } else if (text.word("x") && text.number(schedule.pauses)) {
    schedule.rounds = first;
  } else if (first != 0) {
    return false;
  }
  return !text.word("+") || text.number(schedule.yields);
}

class ReadSettings {
 public:
  ReadSettings() noexcept {
    const char* text = platform::environment("LOCK2_SPIN");
    if (text == nullptr) return;
    lock2_spin_t schedule{};
    if (lock2_spin_parse(text, &schedule) == 0) {
      lock2_spin_set(schedule);
    } else {
      platform::report(
          "bad LOCK2_SPIN, using the default; valid forms: default, go, off, TIME[+YIELDS] with a time such as 800ns "
          "or 5us (at most 1000us+100), ROUNDSxPAUSES[+YIELDS] such as 4x30+1 (at most 1000x1000+100)");
    }
  }
};

// Ahead of the program's own constructors, so that their lock2_spin_set has the last word.
#if defined(__GNUC__) && !defined(__APPLE__)
[[gnu::init_priority(102)]]
#endif
const ReadSettings read_settings;

}  // namespace

}  // namespace lock2::internal

lock2_spin_t lock2_spin_get() {
  using namespace lock2::internal;
  const std::uint64_t packed = packed_schedule.load(std::memory_order_relaxed);
  return packed == kNotSet ? default_schedule() : unpack(packed);
}

LOCK2_COLD int lock2_spin_set(lock2_spin_t schedule) {
  using namespace lock2::internal;
  if (!is_valid(schedule)) return EINVAL;
  packed_schedule.store(pack(schedule), std::memory_order_relaxed);
  return 0;
}

LOCK2_COLD int lock2_spin_parse(const char* text, lock2_spin_t* schedule) {
  using namespace lock2::internal;
  Scanner scanner(text == nullptr ? "" : text);
  lock2_spin_t parsed{};
  if (!scan_schedule(scanner, parsed) || !scanner.at_end() || !is_valid(parsed)) return EINVAL;
  *schedule = parsed;
  return 0;
}
