#include "sim/trace.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <map>
#include <set>

#include "sim/machine.hpp"

namespace sim::trace {
namespace {

struct Entry {
  Nanos time;
  unsigned thread;
  const char* what;
  const void* at;
  std::uint64_t value;
  const char* order;
  const void* pc;
};

std::vector<Entry> entries;

// Only a policy that looks for faults pays for a trace.
void add(const Entry& entry) {
  if (machine.policy->finds_races) entries.push_back(entry);
}

// The two innermost inlined calls outside the wrappers of atomics.
std::string source_of(const void* pc) {
  Dl_info object;
  if (pc == nullptr || dladdr(pc, &object) == 0) return "";
  const auto offset = static_cast<const char*>(pc) - 1 - static_cast<const char*>(object.dli_fbase);
  setenv("SIM_OBJECT", object.dli_fname, 1);
  char line[256];
  std::snprintf(line, sizeof line, "addr2line -is -e \"$SIM_OBJECT\" %#tx | grep -v ^atomic | head -2", offset);
  FILE* lines = popen(line, "r");
  if (lines == nullptr) return "";
  std::string source;
  while (std::fgets(line, sizeof line, lines) != nullptr) {
    source += " " + std::string(line, std::string_view(line).find_first_of(" \n"));
  }
  pclose(lines);
  return source;
}

std::vector<Entry> without_spins() {
  std::vector<Entry> kept;
  std::array<std::set<std::tuple<const void*, const void*, std::uint64_t>>, kMaxThreads> loads;
  for (const Entry& entry : entries) {
    if (std::string_view(entry.what) != "load") {
      loads[entry.thread].clear();
    } else if (!loads[entry.thread].emplace(entry.pc, entry.at, entry.value).second) {
      continue;
    }
    kept.push_back(entry);
  }
  return kept;
}

}  // namespace

void reset() { entries.clear(); }

void add(const char* what) { add({machine.now, self(), what, nullptr, 0, "", nullptr}); }

void add(const char* what, const void* at, std::uint64_t value, int order) {
  static constexpr std::array kOrders{"", "", "acquire", "release", "acq_rel", "seq_cst"};
  add({machine.now, self(), what, at, value, kOrders[static_cast<unsigned>(order)], last_access});
}

void add_drain(unsigned thread, const void* at, std::uint64_t value) {
  add({machine.now, thread, "drains", at, value, "", nullptr});
}

void print(std::size_t count) {
  const std::vector<Entry> steps = without_spins();
  std::map<const void*, std::string> sources;
  for (const Entry& entry : std::span(steps).last(std::min(count, steps.size()))) {
    if (!sources.contains(entry.pc)) sources[entry.pc] = source_of(entry.pc);
    std::string text = entry.what;
    if (entry.at != nullptr) {
      text += " " + describe(reinterpret_cast<std::uintptr_t>(entry.at)) + " = " + describe(entry.value);
    }
    std::printf("%12.3f us  T%u %-46s %-7s%s\n", static_cast<double>(entry.time - kSecond) / kMicrosecond, entry.thread,
                text.c_str(), entry.order, sources[entry.pc].c_str());
  }
  if (count != 0) std::printf("last access:%s\n", source_of(last_access).c_str());
}

}  // namespace sim::trace
