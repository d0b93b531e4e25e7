// Runs the scenarios under one schedule for each seed. The seed also picks the scenario.
#include <getopt.h>

#include <cinttypes>
#include <cstdio>
#include <cstring>

#include "explorer.hpp"
#include "scenarios/scenario.hpp"
#include "sim/trace.hpp"

namespace {

using sim::Scenario;

struct Options {
  std::uint64_t from = 0;
  std::uint64_t count = 1;
  const char* only = "";
  std::uint64_t trace = 40;
  bool stops_at_failure = false;
};

[[noreturn]] void usage() {
  std::fputs("usage: schedules [--from SEED] [--count SEEDS] [--only NAME_PART] [--trace STEPS] [--first]\n", stderr);
  std::exit(2);
}

std::uint64_t number(const char* text) {
  char* end = nullptr;
  const std::uint64_t value = std::strtoull(text, &end, 10);
  if (end == text || *end != '\0') usage();
  return value;
}

Options parse(int argc, char** argv) {
  const option known[] = {{"from", required_argument, nullptr, 'f'}, {"count", required_argument, nullptr, 'c'},
                          {"only", required_argument, nullptr, 'o'}, {"trace", required_argument, nullptr, 't'},
                          {"first", no_argument, nullptr, '1'},      {}};
  Options options;
  for (int letter = 0; (letter = getopt_long(argc, argv, "", known, nullptr)) != -1;) {
    if (letter == '?') usage();
    if (letter == 'f') options.from = number(optarg);
    if (letter == 'c') options.count = number(optarg);
    if (letter == 'o') options.only = optarg;
    if (letter == 't') options.trace = number(optarg);
    if (letter == '1') options.stops_at_failure = true;
  }
  if (optind != argc) usage();
  return options;
}

}  // namespace

int main(int argc, char** argv) {
  const Options options = parse(argc, argv);
  std::vector<Scenario> scenarios = Scenario::all();
  std::ranges::sort(scenarios, {}, [](const Scenario& scenario) { return std::string_view(scenario.name); });

  std::vector<bool> failed(scenarios.size());
  std::uint64_t runs = 0;
  std::uint64_t steps = 0;
  for (std::uint64_t seed = options.from; seed - options.from < options.count; ++seed) {
    const std::size_t index = seed % scenarios.size();
    const Scenario& scenario = scenarios[index];
    if (failed[index] || std::strstr(scenario.name, options.only) == nullptr) continue;
    Scenario::running = &scenario;
    sim::seed(seed);
    sim::Explorer explorer(scenario.needs >= Scenario::kPunctualThreads);
    const auto failure = sim::run(explorer, [&] {
      lock2_spin_set(explorer.schedule());
      scenario.body();
    });
    ++runs;
    steps += explorer.steps();
    if (!failure) continue;
    failed[index] = true;
    sim::trace::print(options.trace);
    std::printf("FAILED %s (%s): %s\n  replay: ./dev schedules --seed %" PRIu64 "\n", scenario.name,
                explorer.parker == lock2::platform::Parker::kFutex ? "futex" : "semaphores", failure->c_str(), seed);
    if (options.stops_at_failure) break;
  }

  const auto failures = std::ranges::count(failed, true);
  std::printf("%" PRIu64 " schedules, %" PRIu64 " steps, %td of %zu scenarios failed\n", runs, steps, failures,
              scenarios.size());
  if (runs == 0) std::fprintf(stderr, "no seed picks a scenario with \"%s\" in its name\n", options.only);
  return runs == 0 ? 2 : failures != 0;
}
