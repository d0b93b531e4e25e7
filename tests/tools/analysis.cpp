// The command's arithmetic and graphs, against plain and slow versions of the same.
#include <algorithm>
#include <numeric>

#include "suite.h"
#include "tools/cli/check/lock_order.hpp"
#include "tools/cli/compare/comparison.hpp"
#include "tools/cli/shared/demangle.hpp"
#include "tools/cli/shared/text.hpp"

namespace {

using namespace lock2::cli;
using namespace lock2::record;

// The ranks are those of published tables for the sign test.
TEST(interval_has_the_tabulated_ranks) {
  for (const auto& [count, low] : {std::pair{6, 1}, {8, 1}, {9, 2}, {10, 2}, {20, 6}, {100, 40}, {1000, 469}}) {
    std::vector<double> values(count);
    std::iota(values.rbegin(), values.rend(), 1);
    const Estimate estimate = estimate_median(values);
    assert_true(estimate.median == (count + 1) / 2.0);
    assert_true(estimate.low == low && estimate.high == count + 1 - low);
  }
}

TEST(equal_sides_are_called_noise_nineteen_times_in_twenty) {
  std::uint64_t seed = 1;
  int claims = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    Metric metric;
    for (std::uint32_t run = 6 + random_below(&seed, 30); run != 0; --run) {
      // Long-tailed, and on a machine that drifts.
      for (auto* side : {&metric.glibc, &metric.lock2}) side->push_back(run * 1e9 / (1 + random_below(&seed, 100'000)));
    }
    claims += metric.verdict() != Verdict::kNoise ? 1 : 0;
  }
  assert_true(claims > 0 && claims <= 200);
}

TEST(conclusion_follows_the_wall_time) {
  const auto says = [](const std::vector<double>& lock2, const char* phrase) {
    const Metric zeros{std::vector(6, 0.0), std::vector(6, 0.0)};
    return to_text({{std::vector(6, 100.0), lock2}, zeros, zeros}).find(phrase) != std::string::npos;
  };
  assert_true(says({40, 45, 50, 50, 60, 99}, "is 2.00x as fast"));
  assert_true(says({101, 150, 200, 200, 250, 300}, "slower: it takes 2.00x as long"));
  assert_true(says({40, 45, 50, 50, 60, 101}, "is noise"));
}

TEST(rounding_never_contradicts_the_verdict) {
  const auto says = [](const std::vector<double>& lock2, const char* phrase) {
    const Metric metric{std::vector(6, 1e6), lock2};
    return contains(to_text({metric, metric, metric}), phrase);
  };
  const std::vector<double> slower = {1'001'000, 1'002'000, 1'002'000, 1'002'000, 1'010'000, 1'020'000};
  assert_true(says(slower, "0.998x  0.980 to 0.999   worse") && says(slower, "takes 1.002x as long"));
  const std::vector<double> faster = {999'990, 999'000, 999'000, 999'000, 990'000, 980'000};
  assert_true(says(faster, "1.00001 to 1.02041 better") && says(faster, "is 1.001x as fast"));
  assert_true(says({999'000, 1e6, 1e6, 1e6, 1e6, 1'020'000}, "0.98 to 1.00     noise"));
  assert_true(says(std::vector(6, 1e9), "0.001 to 0.001"));
}

TEST(figures_and_names_are_fit_to_print) {
  assert_true(duration(999.6) == "1 us" && duration(12'345'678) == "12.3 ms" && duration(7200e9) == "7200 s");
  assert_true(grouped(1'002'003) == "1,002,003");
  assert_true(printable("a\033[2J\n") == "a?[2J?" && printable("\u009b\u00e9") == "?\u00e9");
  assert_true(ranges({9, 3, 7, 8}) == "3, 7-9");
}

TEST(short_names_keep_the_scope_and_the_function) {
  for (const auto& [full, expected] : {
           std::pair{"main", "main"},
           {"std::vector<int> shop::hog<std::pair<int, int> >(void (*)(int)) const", "shop::hog"},
           {"void (anonymous namespace)::take<int>(int&) [clone .cold]", "take"},
           {"db::(anonymous namespace)::Table::get() &&", "db::Table::get"},
           {"Pool::run() const::{lambda(int)#1}::operator()(int) const", "Pool::run::{lambda#1}::operator()"},
           {"Log::operator<<(int)", "Log::operator<<"},
           {"Handle::operator->() const", "Handle::operator->"},
           {"operator new(unsigned long)", "operator new"},
       }) {
    assert_string_equal(short_name(full).c_str(), expected);
  }
}

TEST(rust_s_symbols_are_demangled_in_both_schemes) {
  for (const auto& [symbol, expected] : {
           std::pair{"_ZN4bank6Ledger4post17h0123456789abcdefE.llvm.123", "bank::Ledger::post"},
           {"_ZN53_$LT$bank..Guard$u20$as$u20$core..ops..drop..Drop$GT$4drop17h0123456789abcdefE",
            "<bank::Guard as core::ops::drop::Drop>::drop"},
           {"_RNvNtCs1234_4bank6ledger4post", "bank::ledger::post"},
           {"_ZN4bank6Ledger4postEi", "bank::Ledger::post"},
       }) {
    assert_string_equal(function_name(symbol).c_str(), expected);
  }
}

// Two readers go together unless both are upgradable.
bool blocks(const Ordering& waiter, const Ordering& holder) {
  const bool go_together = std::min(waiter.wanted.mode, holder.held.mode) == Mode::kRead;
  return waiter.wanted.identity() == holder.held.identity() && !go_together;
}

bool can_overlap(const Ordering& first, const Ordering& second) {
  return std::ranges::none_of(first.gates, [&](Gate gate) {
    return std::ranges::any_of(second.gates, [&](Gate other) { return gate.excludes(other); });
  });
}

// Tries every way to go on from the trail.
bool can_be_closed(const std::vector<Ordering>& orderings, std::vector<const Ordering*>& trail) {
  if (trail.size() > 1 && blocks(*trail.back(), *trail[0])) return true;
  for (const Ordering& next : orderings) {
    const auto fits = [&](const Ordering* past) {
      return past->held.identity() != next.held.identity() && can_overlap(*past, next);
    };
    if (!blocks(*trail.back(), next) || !std::ranges::all_of(trail, fits)) continue;
    trail.push_back(&next);
    if (can_be_closed(orderings, trail)) return true;
    trail.pop_back();
  }
  return false;
}

TEST(first_cycle_is_found_exactly_when_a_search_of_everything_finds_one) {
  std::uint64_t seed = 2;
  unsigned harmless = 0;
  for (int trial = 0; trial < 6000; ++trial) {
    const std::uint32_t locks = 2 + random_below(&seed, 14);
    const std::uint32_t gates = trial % 4;
    const auto acquire = [&](std::uint32_t lock) {
      const bool is_rwlock = lock % 2 == 0;
      return Acquisition{{lock + 1}, 1, 0, is_rwlock, is_rwlock ? kModes.at(random_below(&seed, 3)) : Mode::kExclusive,
                         false};
    };
    LockOrder order;
    LockOrder without_gates;
    std::vector<Ordering> orderings;
    Cycle cycle;
    while (cycle.empty()) {
      const std::uint32_t held = random_below(&seed, locks);
      Ordering ordering{{1, 1}, 1, acquire(held), acquire((held + 1 + random_below(&seed, locks - 1)) % locks), {}};
      const bool closes_some_cycle = !without_gates.add(ordering).empty();
      for (std::uint32_t gate = 0; gate < gates; ++gate) {
        if (random_below(&seed, 3) != 0) ordering.gates[gate] = Gate::of(acquire(101 + gate));
      }
      cycle = order.add(orderings.emplace_back(ordering));
      std::vector<const Ordering*> trail = {&orderings.back()};
      assert_int_equal(!cycle.empty(), can_be_closed(orderings, trail));
      harmless += closes_some_cycle && cycle.empty() ? 1 : 0;
    }
    for (std::size_t index = 0; index < cycle.size(); ++index) {
      assert_true(blocks(cycle[index], cycle[(index + 1) % cycle.size()]));
      for (std::size_t other = 0; other < index; ++other) assert_true(can_overlap(cycle[index], cycle[other]));
    }
  }
  assert_true(harmless > 1000);
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(interval_has_the_tabulated_ranks),
      cmocka_unit_test(equal_sides_are_called_noise_nineteen_times_in_twenty),
      cmocka_unit_test(conclusion_follows_the_wall_time),
      cmocka_unit_test(rounding_never_contradicts_the_verdict),
      cmocka_unit_test(figures_and_names_are_fit_to_print),
      cmocka_unit_test(short_names_keep_the_scope_and_the_function),
      cmocka_unit_test(rust_s_symbols_are_demangled_in_both_schemes),
      cmocka_unit_test(first_cycle_is_found_exactly_when_a_search_of_everything_finds_one),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
