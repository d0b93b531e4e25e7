#include "sim/trace.hpp"

#include <dlfcn.h>
#include <link.h>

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

// The three innermost inlined calls outside the wrappers of atomics.
std::string source_of(const void* pc) {
  Dl_info object;
  void* map = nullptr;
  if (pc == nullptr || dladdr1(pc, &object, &map, RTLD_DL_LINKMAP) == 0) return "";
  const auto offset = reinterpret_cast<std::uintptr_t>(pc) - 1 - static_cast<link_map*>(map)->l_addr;
  setenv("SIM_OBJECT", object.dli_fname, 1);
  char line[256];
  std::snprintf(line, sizeof line, "addr2line -is -e \"$SIM_OBJECT\" %#zx | grep -v ^atomic | head -3", offset);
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

void add(const char* what) { entries.push_back({machine.now, self(), what, nullptr, 0, "", nullptr}); }

void add(const char* what, const void* at, std::uint64_t value, int order) {
  static constexpr std::array kOrders{"", "", "acquire", "release", "acq_rel", "seq_cst"};
  entries.push_back({machine.now, self(), what, at, value, kOrders[static_cast<unsigned>(order)], last_access});
}

void add_drain(unsigned thread, const void* at, std::uint64_t value) {
  entries.push_back({machine.now, thread, "drains", at, value, "", nullptr});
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
