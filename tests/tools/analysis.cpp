// The command's arithmetic and graphs, against plain and slow versions of the same.
#include <algorithm>
#include <numeric>

#include "tools/cli/comparison.hpp"
#include "tools/cli/lock_order.hpp"
#include "tools/cli/text.hpp"
extern "C" {
#include "suite.h"
}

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

TEST(figures_and_names_are_fit_to_print) {
  assert_true(duration(999.6) == "1 us" && duration(12'345'678) == "12.3 ms" && duration(7200e9) == "7200 s");
  assert_true(grouped(1'002'003) == "1,002,003");
  assert_true(printable("a\033[2J\n") == "a?[2J?");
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

bool blocks(const Ordering& waiter, const Ordering& holder) {
  return waiter.wanted.identity() == holder.held.identity() && !(waiter.wanted.shared && holder.held.shared);
}

bool last_closes_a_cycle(const std::vector<Ordering>& orderings) {
  std::vector<std::size_t> reached = {orderings.size() - 1};
  for (std::size_t from = 0; from < reached.size(); ++from) {
    for (std::size_t to = 0; to < orderings.size(); ++to) {
      if (!blocks(orderings[reached[from]], orderings[to])) continue;
      if (to == reached[0]) return true;
      if (std::find(reached.begin(), reached.end(), to) == reached.end()) reached.push_back(to);
    }
  }
  return false;
}

TEST(first_cycle_is_found_exactly_when_a_search_of_everything_finds_one) {
  std::uint64_t seed = 2;
  for (int trial = 0; trial < 3000; ++trial) {
    const std::uint32_t locks = 2 + random_below(&seed, 20);
    const auto acquire = [&](std::uint32_t lock) {
      const bool is_rwlock = lock % 2 == 0;
      return Acquisition{{lock + 1}, 1, 0, is_rwlock, is_rwlock && random_below(&seed, 2) == 0, false};
    };
    LockOrder order;
    std::vector<Ordering> orderings;
    Cycle cycle;
    while (cycle.empty()) {
      const std::uint32_t held = random_below(&seed, locks);
      orderings.push_back({{1, 1}, 1, acquire(held), acquire((held + 1 + random_below(&seed, locks - 1)) % locks)});
      cycle = order.add(orderings.back());
      assert_int_equal(!cycle.empty(), last_closes_a_cycle(orderings));
    }
    for (std::size_t index = 0; index < cycle.size(); ++index) {
      assert_true(blocks(cycle[index], cycle[(index + 1) % cycle.size()]));
    }
  }
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(interval_has_the_tabulated_ranks),
      cmocka_unit_test(equal_sides_are_called_noise_nineteen_times_in_twenty),
      cmocka_unit_test(conclusion_follows_the_wall_time),
      cmocka_unit_test(figures_and_names_are_fit_to_print),
      cmocka_unit_test(short_names_keep_the_scope_and_the_function),
      cmocka_unit_test(first_cycle_is_found_exactly_when_a_search_of_everything_finds_one),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
