#include "tools/record/unwind.hpp"

#include <unwind.h>

#include <optional>

#include "tools/record/cache.hpp"
#include "tools/record/frame_tables.hpp"

// The linker's marks around this library's code.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], _etext[];
// NOLINTEND(bugprone-reserved-identifier)

namespace lock2::record {
namespace {

class Trace {
 public:
  explicit Trace(std::span<std::uintptr_t> calls) : calls_(calls) {}

  // Returns whether there is room for more.
  bool add(std::uintptr_t call) {
    const bool is_ours =
        call >= reinterpret_cast<std::uintptr_t>(__ehdr_start) && call < reinterpret_cast<std::uintptr_t>(_etext);
    if (!is_ours) calls_[size_++] = call;
    return size_ < calls_.size();
  }

  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::span<std::uintptr_t> calls_;
  std::size_t size_ = 0;
};

// libgcc decodes the tables afresh for every frame, which takes a few hundred nanoseconds each time.
std::size_t unwind_with_libgcc(std::span<std::uintptr_t> calls) {
  Trace trace(calls);
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        int interrupted = 0;
        const std::uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
        const bool more = address != 0 && static_cast<Trace*>(argument)->add(address - (interrupted != 0 ? 0 : 1));
        return more ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &trace);
  return trace.size();
}

}  // namespace

#ifdef __x86_64__

namespace {

// How to get from a call to its caller's. Nearly all compiled code needs no more than this: the frame ends at a fixed
// distance from rsp or rbp, with the return address last, and perhaps the caller's rbp further in.
class Rule {
 public:
  using Kind = FrameShape::Kind;
  static constexpr unsigned kBits = 24;

  explicit Rule(std::uint32_t bits) : bits_(bits) {}

  static Rule decode(std::uintptr_t call) {
    const FrameShape shape = frame_shape_at(call);
    if (!fits(shape.rbp_depth, kRbpBits) || !fits(shape.size, kBits - kSizeShift)) return Rule(Kind::kUnusual);
    return Rule(
        static_cast<std::uint32_t>(shape.kind | shape.rbp_depth / 8 << kKindBits | shape.size / 8 << kSizeShift));
  }

  [[nodiscard]] std::uint32_t bits() const { return bits_; }
  [[nodiscard]] Kind kind() const { return static_cast<Kind>(bits_ % (1U << kKindBits)); }

  // These two are in words. A depth of 0 means that rbp is unchanged.
  [[nodiscard]] std::size_t size() const { return bits_ >> kSizeShift; }
  [[nodiscard]] std::size_t rbp_depth() const { return (bits_ >> kKindBits) % (1U << kRbpBits); }

 private:
  static constexpr unsigned kKindBits = 3;
  static constexpr unsigned kRbpBits = 5;
  static constexpr unsigned kSizeShift = kKindBits + kRbpBits;

  static bool fits(long bytes, unsigned bits) { return bytes >= 0 && bytes % 8 == 0 && bytes / 8 < 1L << bits; }

  std::uint32_t bits_;
};

constinit Cache<12, Rule::kBits> rules;

[[gnu::noinline]] Rule learn_rule(std::uint64_t key, std::uintptr_t call) {
  const Rule rule = Rule::decode(call);
  rules.add(key, rule.bits());
  return rule;
}

// Each frame waits for this lookup, so it is not hashed: an address's low bits are spread well enough. The cache keeps
// all the bits of the key, and so never confuses two calls.
Rule rule_for(std::uintptr_t return_address) {
  const std::uint64_t key = return_address << 52 | return_address >> 12 << 12;
  const std::uint32_t bits = rules.find(key);
  return bits != 0 ? Rule(bits) : learn_rule(key, return_address - 1);
}

// Returns nothing if it meets an unusual frame, such as a signal's.
std::optional<std::size_t> unwind_by_rules(Origin origin, std::span<std::uintptr_t> calls) {
  using Words = Origin::Words;
  Trace trace(calls);
  Words rbp = origin.rbp;
  for (Words rsp = origin.rsp; rsp[-1] != 0 && trace.add(rsp[-1] - 1);) {
    const Rule rule = rule_for(rsp[-1]);
    if (rule.kind() == FrameShape::kUnusual) return std::nullopt;
    const Words end = (rule.kind() == FrameShape::kFromRbp ? rbp : rsp) + rule.size();
    if (rule.kind() == FrameShape::kOutermost || end <= rsp) break;
    if (rule.rbp_depth() != 0) rbp = reinterpret_cast<Words>(*(end - rule.rbp_depth()));
    rsp = end;
  }
  return trace.size();
}

}  // namespace

std::size_t unwind(Origin origin, std::span<std::uintptr_t> calls) {
  const std::optional<std::size_t> size = unwind_by_rules(origin, calls);
  return size ? *size : unwind_with_libgcc(calls);
}

void forget_unwind_rules() { rules.clear(); }

#else

std::size_t unwind(Origin /*origin*/, std::span<std::uintptr_t> calls) { return unwind_with_libgcc(calls); }

void forget_unwind_rules() {}

#endif

}  // namespace lock2::record
