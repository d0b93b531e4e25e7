#include "sim/races.hpp"

#include <lock2/atomic.h>

#include "sim/sim.hpp"

namespace sim::races {
namespace {

struct Access {
  std::uint32_t time;
  std::uint8_t thread;
  std::uint8_t bytes;  // A mask.
  std::uint8_t kind;
};

// Eight aligned bytes.
struct Cell {
  std::uintptr_t address;
  std::uint64_t run;
  bool freed;
  unsigned count;
  std::array<Clock, 2> carried;  // For each half.
  std::array<Access, std::size_t{6} * kMaxThreads> accesses;
};

struct ThreadState {
  Clock clock;
  Clock visits;  // When the others last reached its stack.
  bool in_call = false;
};

constexpr unsigned kCellBits = 13;
std::array<Cell, std::size_t{1} << kCellBits> cells;
std::size_t cells_used = 0;
std::uint64_t run = 0;
std::array<ThreadState, kMaxThreads> threads;

Cell& cell_at(std::uintptr_t address) {
  address &= ~std::uintptr_t{7};
  for (std::size_t index = address * 0x9e3779b97f4a7c15 >> (64 - kCellBits);; ++index) {
    Cell& cell = cells[index % cells.size()];
    if (cell.run != run) {
      check(++cells_used < cells.size(), "the scenario touches more memory than can be watched");
      cell.address = address;
      cell.run = run;
      cell.freed = false;
      cell.count = 0;
      cell.carried = {};
    }
    if (cell.address == address) return cell;
  }
}

std::string name_of(unsigned kind) {
  return std::string((kind & kAtomic) != 0 ? "atomic " : "plain ") + ((kind & kWrite) != 0 ? "write" : "read");
}

bool conflict(unsigned one, unsigned other) { return ((one | other) & kWrite) != 0 && (one & other & kAtomic) == 0; }

// Whether all that conflicts with `old` conflicts with `fresh` too.
bool covers(const Access& fresh, const Access& old) {
  return (old.bytes & ~fresh.bytes) == 0 && (old.kind & ~fresh.kind & kWrite) == 0 &&
         (fresh.kind & ~old.kind & kAtomic) == 0;
}

void record(Cell& cell, std::uintptr_t address, Access fresh) {
  if (cell.freed) fail("use after free: " + name_of(fresh.kind) + " of " + describe(address));
  const Clock& clock = threads[fresh.thread].clock;
  unsigned kept = 0;
  for (unsigned index = 0; index < cell.count; ++index) {
    const Access old = cell.accesses[index];
    const bool ordered = old.time <= clock.of[old.thread];
    if (!ordered && (old.bytes & fresh.bytes) != 0 && conflict(old.kind, fresh.kind)) {
      fail("data race on " + describe(address) + ": " + name_of(fresh.kind) + " by T" + std::to_string(fresh.thread) +
           " after " + name_of(old.kind) + " by T" + std::to_string(old.thread));
    }
    if (!ordered || !covers(fresh, old)) cell.accesses[kept++] = old;
  }
  check(kept < cell.accesses.size(), "too many unordered accesses to one word");
  cell.accesses[kept] = fresh;
  cell.count = kept + 1;
}

template <class Visit>
void for_each_half(const void* at, unsigned size, Visit visit) {
  const auto address = reinterpret_cast<std::uintptr_t>(at);
  Cell& cell = cell_at(address);
  for (unsigned offset = 0; offset < size; offset += 4) visit(cell.carried[(address + offset) / 4 % 2]);
}

}  // namespace

void reset() {
  ++run;
  cells_used = 0;
  threads = {};
  for (unsigned thread = 0; thread < kMaxThreads; ++thread) threads[thread].clock.of[thread] = 1;
}

void access(unsigned thread, const void* at, std::size_t bytes, unsigned kind) {
  const std::uint32_t time = threads[thread].clock.of[thread];
  auto address = reinterpret_cast<std::uintptr_t>(at);
  if (const unsigned owner = stack_owner(at); owner < kMaxThreads && owner != thread) {
    if (!threads[owner].in_call) fail("departed waiter: " + name_of(kind) + " of " + describe(address));
    threads[owner].visits.of[thread] = time;
  }
  for (const std::uintptr_t end = address + bytes; address < end; address = (address | 7) + 1) {
    const auto mask =
        static_cast<std::uint8_t>(((1U << std::min<std::uintptr_t>(end - address, 8)) - 1) << address % 8);
    record(cell_at(address), address, {time, static_cast<std::uint8_t>(thread), mask, static_cast<std::uint8_t>(kind)});
  }
}

void free(unsigned thread, const void* at, std::size_t bytes) {
  access(thread, at, bytes, kWrite);
  for (std::size_t offset = 0; offset < bytes; offset += 8) {
    cell_at(reinterpret_cast<std::uintptr_t>(at) + offset).freed = true;
  }
}

bool is_freed(const void* at) { return cell_at(reinterpret_cast<std::uintptr_t>(at)).freed; }

void begin_call(unsigned thread) { threads[thread].in_call = true; }

void end_call(unsigned thread) {
  ThreadState& state = threads[thread];
  state.in_call = false;
  for (unsigned other = 0; other < kMaxThreads; ++other) {
    if (state.visits.of[other] <= state.clock.of[other]) continue;
    fail("data race: the record of T" + std::to_string(thread) + " ends unordered with its use by T" +
         std::to_string(other));
  }
}

void vanish(unsigned thread) { threads[thread].in_call = false; }

void order(unsigned from, unsigned to) { threads[to].clock.join(release(from, LOCK2_RELEASE)); }

Clock release(unsigned thread, int memory_order) {
  if (memory_order < LOCK2_RELEASE) return {};
  const Clock carried = threads[thread].clock;
  ++threads[thread].clock.of[thread];
  return carried;
}

void publish(const void* at, unsigned size, const Clock& carried, bool continues) {
  for_each_half(at, size, [&](Clock& half) {
    if (!continues) half = {};
    half.join(carried);
  });
}

void acquire(unsigned thread, const void* at, unsigned size, int memory_order) {
  if (memory_order == LOCK2_RELAXED || memory_order == LOCK2_RELEASE) return;
  for_each_half(at, size, [thread](const Clock& half) { threads[thread].clock.join(half); });
}

}  // namespace sim::races
