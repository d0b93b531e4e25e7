#include "bench/cores/sim/memory.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "bench/cores/sim/scheduler.hpp"
#include "bench/cores/sim/seam.h"

extern "C" char end;  // Of the program's data, from the linker.

namespace lock2::cores::sim {
namespace {

constexpr std::size_t kLineBytes = 64;
constexpr Nanos kHit = 1;
constexpr Nanos kSharedReadsAtOnce = 10;  // How many cores can be fetching one clean line.
constexpr Nanos kScanMissesAtOnce = 6;    // How many lines one core can be fetching while it scans an array.
constexpr std::uintptr_t kLongestScanStride = 16;
constexpr unsigned kShortestScan = 3;

using CoreSet = unsigned __int128;

struct Line {
  CoreSet holders;
  CoreSet watchers;
  // The rest describes the line as it will be once the requests that are on their way have been served.
  Nanos writable_at;
  Nanos readable_at;
  unsigned sockets;  // A bit for each that has a copy.
  bool dirty;
};

Line* lines;
std::array<Thread*, kMaxCores> watching;
alignas(4096) std::array<char, std::size_t{256} << 20> arena;
std::size_t arena_used;

std::uintptr_t number_of(const void* at) { return reinterpret_cast<std::uintptr_t>(at) / kLineBytes; }

Line& line_of(const void* at) {
  if (at >= &end) fail("a shared word is outside the simulated memory");
  return lines[number_of(at)];
}

CoreSet own_core() { return CoreSet{1} << current->core; }

bool is_cached(const Line& line, bool writes) {
  return writes ? line.holders == own_core() : (line.holders & own_core()) != 0;
}

// Loads that walk up an array do not depend on each other, so the processor has several misses under way.
bool continues_scan(const void* at, bool misses) {
  Thread& me = *current;
  const std::uintptr_t stride = number_of(at) - me.scan_line;
  const bool follows = me.scan_length != 0 && stride <= kLongestScanStride;
  if (!follows && !misses) return false;
  me.scan_length = follows ? me.scan_length + (stride != 0 ? 1 : 0) : 1;
  me.scan_line = number_of(at);
  return stride != 0 && me.scan_length >= kShortestScan;
}

void end_watches(Line& line) {
  for (unsigned half = 0; half < kMaxCores; half += 64) {
    for (auto set = static_cast<std::uint64_t>(line.watchers >> half); set != 0; set &= set - 1) {
      resume(*watching[half + std::countr_zero(set)], current->clock + noise.below(costs.pause));
    }
  }
  line.watchers = 0;
}

// Requests for a line are served in order. Writes go one at a time, and so does the first read after a write; reads of
// a clean line overlap. The old holders keep the line for the first half of a transfer, while the request travels.
void fetch(Line& line, bool writes, bool scans) {
  Thread& me = *current;
  const unsigned socket = 1U << socket_of(me.core);
  const bool far = (line.sockets & ~socket) != 0 && (writes || (line.sockets & socket) == 0);
  const Nanos latency = roughly(far ? costs.far_transfer : costs.transfer) / (scans ? kScanMissesAtOnce : 1);
  const Nanos start = std::max(me.clock, writes ? line.writable_at : line.readable_at);
  const Nanos arrival = start + latency;
  line.readable_at = writes || line.dirty ? arrival : start + latency / kSharedReadsAtOnce;
  line.writable_at = std::max(line.writable_at, arrival);
  line.sockets = writes ? socket : line.sockets | socket;
  line.dirty = writes;
  ++line_transfers;

  suspend(start + latency / 2);
  line.holders = writes ? own_core() : line.holders | own_core();
  if (writes && line.watchers != 0) end_watches(line);
  me.clock = arrival;
}

// Calls `use` with the word at `at`, as an integer of `size` bytes.
auto with_word(const void* at, unsigned size, const auto& use) {
  void* word = const_cast<void*>(at);
  if (size == 4) return use(*static_cast<std::uint32_t*>(word));
  if (size == 8) return use(*static_cast<std::uint64_t*>(word));
  return size == 1 ? use(*static_cast<std::uint8_t*>(word)) : use(*static_cast<std::uint16_t*>(word));
}

std::uint64_t peek(const void* at, unsigned size) {
  return with_word(at, size, [](auto& word) -> std::uint64_t { return word; });
}

void poke(void* at, unsigned size, std::uint64_t value) {
  with_word(at, size, [value](auto& word) { word = value; });
}

}  // namespace

void start_memory() { lines = static_cast<Line*>(std::calloc(number_of(&end) + 1, sizeof(Line))); }

void access(const void* at, Access kind) {
  if (lines == nullptr) return;  // A static constructor, before the run.
  Thread& me = *current;
  Line& line = line_of(at);
  const bool writes = kind != Access::kLoad && kind != Access::kDependentLoad;
  // A hit need not wait for the others if none of them could take the line away in time.
  const bool is_safe = line.writable_at <= me.clock && me.clock - me.caught_up < costs.transfer / 3;
  if (!is_safe || !is_cached(line, writes)) allow_preemption();

  const bool misses = !is_cached(line, writes);
  const bool scans = kind == Access::kLoad && continues_scan(at, misses);
  if (misses) {
    const Nanos start = me.clock;
    fetch(line, writes, scans);
    // A real core would have gone on, with the store in its buffer. `work` gives the time back.
    me.store_stall = kind == Access::kStore ? me.store_stall + me.clock - start : 0;
  }
  if (kind == Access::kAtomic) drain();
  me.clock += kind == Access::kAtomic ? costs.atomic : kHit;
}

}  // namespace lock2::cores::sim

namespace lock2::cores {

using namespace sim;

void* allocate(std::size_t bytes, std::size_t alignment) {
  const std::size_t start = (arena_used + alignment - 1) / alignment * alignment;
  arena_used = start + bytes;
  if (arena_used > arena.size()) fail("the simulated memory is full");
  return arena.data() + start;
}

void touch(Word& data, bool writes) { access(&data, writes ? Access::kDependentStore : Access::kDependentLoad); }

Nanos watch(const Word& word, Word seen, Nanos limit) {
  drain();
  allow_preemption();
  Line& line = line_of(&word);
  if (word != seen || !is_cached(line, false)) return 0;
  const Nanos start = current->clock;
  watching[current->core] = current;
  line.watchers |= own_core();
  suspend(std::min(start + (crowded ? std::min(limit, kPreemptionDelay) : limit), kForever));
  line.watchers &= ~own_core();
  return current->clock - start;
}

}  // namespace lock2::cores

using namespace lock2::cores::sim;

uint64_t cores_load(const void* at, unsigned size) {
  access(at, Access::kLoad);
  return peek(at, size);
}

void cores_store(void* at, unsigned size, uint64_t value, bool fences) {
  access(at, fences ? Access::kAtomic : Access::kStore);
  poke(at, size, value);
}

uint64_t cores_swap(void* at, unsigned size, uint64_t value) {
  access(at, Access::kAtomic);
  const uint64_t old = peek(at, size);
  poke(at, size, value);
  return old;
}

uint64_t cores_add(void* at, unsigned size, uint64_t delta) {
  access(at, Access::kAtomic);
  poke(at, size, peek(at, size) + delta);
  return peek(at, size);
}

bool cores_cas(void* at, unsigned size, void* expected, uint64_t value) {
  access(at, Access::kAtomic);
  const uint64_t old = peek(at, size);
  const bool matches = old == peek(expected, size);
  matches ? poke(at, size, value) : poke(expected, size, old);
  return matches;
}
