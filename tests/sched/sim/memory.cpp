// The library's accesses to memory. Atomic ones come through the seam. Plain ones come through the calls that
// -fsanitize=thread compiles in, which land here instead of in the sanitizer.
//
// Values follow x86's model: a store that is not sequentially consistent may wait in its thread's buffer.
#include <lock2/atomic.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "sim/machine.hpp"
#include "sim/trace.hpp"

namespace sim {
namespace {

std::uint64_t value_at(const void* at, unsigned size) {
  return size == 4 ? *static_cast<const std::uint32_t*>(at) : *static_cast<const std::uint64_t*>(at);
}

void set_value(void* at, unsigned size, std::uint64_t value) { std::memcpy(at, &value, size); }

bool overlaps(const BufferedStore& store, const void* at, std::size_t bytes) {
  return store.at < static_cast<const char*>(at) + bytes && at < static_cast<const char*>(store.at) + store.size;
}

// A read of a buffered word drains the buffer, unless the newest store to it can supply the whole value.
const BufferedStore* forwarded(const void* at, std::size_t bytes, bool may_forward) {
  Thread& thread = *machine.running;
  for (auto store = thread.stores.rbegin(); store != thread.stores.rend(); ++store) {
    if (!overlaps(*store, at, bytes)) continue;
    if (may_forward && store->at == at && store->size == bytes) return &*store;
    drain(thread);
    break;
  }
  return nullptr;
}

void plain_access(const void* at, std::size_t bytes, unsigned kind, const void* pc) {
  // Real threads each have their own errno.
  if (machine.running == nullptr || at == &errno) return;
  check(++machine.unscheduled_accesses < 1'000'000, "hang: a loop with no atomic step");
  trace::last_access = pc;
  forwarded(at, bytes, /*may_forward=*/false);
  races::access(self(), at, bytes, kind);
}

// The library keeps std::atomic for hints and counters, which order nothing. Only the end of their record matters.
void hint_access(const void* at, std::size_t bytes, unsigned kind, const void* pc) {
  if (stack_owner(at) != kMaxThreads) plain_access(at, bytes, kind | races::kAtomic, pc);
}

// Returns the old value.
std::uint64_t begin_update(void* at, unsigned size, const void* pc) {
  before({Step::Kind::kWrite, at});
  drain(*machine.running);
  trace::last_access = pc;
  note_read(at, size);
  return value_at(at, size);
}

void end_update(const char* name, void* at, unsigned size, std::uint64_t value, int order) {
  Thread& thread = *machine.running;
  trace::add(name, at, size == 4 ? static_cast<std::uint32_t>(value) : value, order);
  races::acquire(thread.id, at, size, order);
  races::access(thread.id, at, size, races::kAtomic | races::kWrite);
  races::publish(at, size, races::release(thread.id, order), /*continues=*/true);
  weigh_write(at, value_at(at, size), value);
  set_value(at, size, value);
}

}  // namespace

void drain(Thread& thread) {
  for (const BufferedStore& store : thread.stores) {
    if (machine.policy->buffers_stores) trace::add_drain(thread.id, store.at, store.value);
    set_value(store.at, store.size, store.value);
    races::publish(store.at, store.size, store.carried, /*continues=*/false);
  }
  thread.stores.clear();
}

void drain_all() {
  for (Thread& thread : machine.threads) drain(thread);
}

void note_read(const void* at, unsigned size) {
  if (at != machine.running->claim.lock) return;
  for (const Thread& other : machine.threads) {
    for (const BufferedStore& store : other.stores) {
      if (&other != machine.running && overlaps(store, at, size)) machine.running->saw_stale_value = true;
    }
  }
}

void read(const void* at, std::size_t bytes) { plain_access(at, bytes, races::kRead, __builtin_return_address(0)); }

void write(const void* at, std::size_t bytes) { plain_access(at, bytes, races::kWrite, __builtin_return_address(0)); }

void free_memory(const void* at, std::size_t bytes) {
  drain(*machine.running);
  trace::last_access = __builtin_return_address(0);
  trace::add("frees", at, bytes, LOCK2_RELAXED);
  races::free(self(), at, bytes);
}

}  // namespace sim

using namespace sim;

std::uint64_t sim_load(const void* at, unsigned size, int order) {
  before({Step::Kind::kRead, at});
  trace::last_access = __builtin_return_address(0);
  const BufferedStore* own = forwarded(at, size, /*may_forward=*/true);
  const std::uint64_t value = own != nullptr ? own->value : value_at(at, size);
  note_read(at, size);
  trace::add("load", at, value, order);
  if (own == nullptr) races::acquire(self(), at, size, order);
  races::access(self(), at, size, races::kAtomic);
  return value;
}

void sim_store(void* at, unsigned size, std::uint64_t value, int order) {
  before({Step::Kind::kWrite, at});
  Thread& thread = *machine.running;
  trace::last_access = __builtin_return_address(0);
  trace::add("store", at, value, order);
  races::access(thread.id, at, size, races::kAtomic | races::kWrite);
  weigh_write(at, value_at(at, size), value);
  thread.stores.push_back({at, size, value, races::release(thread.id, order)});
  // A late store to a stack could overwrite a frame that the simulator does not see.
  if (!machine.policy->buffers_stores || order == LOCK2_SEQ_CST || stack_owner(at) != kMaxThreads) drain(thread);
}

std::uint64_t sim_swap(void* at, unsigned size, std::uint64_t value, int order) {
  const std::uint64_t old = begin_update(at, size, __builtin_return_address(0));
  end_update("swap", at, size, value, order);
  return old;
}

std::uint64_t sim_add(void* at, unsigned size, std::uint64_t delta, int order) {
  end_update("add", at, size, begin_update(at, size, __builtin_return_address(0)) + delta, order);
  return value_at(at, size);
}

bool sim_cas(void* at, unsigned size, void* expected, std::uint64_t value, int order, int failure_order) {
  const std::uint64_t seen = begin_update(at, size, __builtin_return_address(0));
  if (std::memcmp(at, expected, size) == 0) {
    end_update("cas", at, size, value, order);
    return true;
  }
  trace::add("failed cas", at, seen, failure_order);
  races::acquire(self(), at, size, failure_order);
  races::access(self(), at, size, races::kAtomic);
  std::memcpy(expected, at, size);
  return false;
}

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the compiler chooses these names.
#define CALLER __builtin_return_address(0)

#define PLAIN_ACCESSES(prefix, bytes)                                                            \
  void __tsan_##prefix##read##bytes(void* at) { plain_access(at, bytes, races::kRead, CALLER); } \
  void __tsan_##prefix##write##bytes(void* at) { plain_access(at, bytes, races::kWrite, CALLER); }

#define HINT_ACCESSES(bits, T)                                                                                      \
  T __tsan_atomic##bits##_load(const T* at, int) {                                                                  \
    hint_access(at, sizeof(T), races::kRead, CALLER);                                                               \
    return *at;                                                                                                     \
  }                                                                                                                 \
  T __tsan_atomic##bits##_exchange(T* at, T value, int) {                                                           \
    hint_access(at, sizeof(T), races::kWrite, CALLER);                                                              \
    return std::exchange(*at, value);                                                                               \
  }                                                                                                                 \
  void __tsan_atomic##bits##_store(T* at, T value, int order) { __tsan_atomic##bits##_exchange(at, value, order); } \
  T __tsan_atomic##bits##_fetch_add(T* at, T delta, int order) {                                                    \
    return __tsan_atomic##bits##_exchange(at, T(*at + delta), order);                                               \
  }

extern "C" {
PLAIN_ACCESSES(, 1)
PLAIN_ACCESSES(, 2)
PLAIN_ACCESSES(, 4)
PLAIN_ACCESSES(, 8)
PLAIN_ACCESSES(, 16)
PLAIN_ACCESSES(unaligned_, 2)
PLAIN_ACCESSES(unaligned_, 4)
PLAIN_ACCESSES(unaligned_, 8)
PLAIN_ACCESSES(unaligned_, 16)
HINT_ACCESSES(8, std::uint8_t)
HINT_ACCESSES(16, std::uint16_t)
HINT_ACCESSES(32, std::uint32_t)
HINT_ACCESSES(64, std::uint64_t)
void __tsan_read_range(void* at, std::size_t bytes) { plain_access(at, bytes, races::kRead, CALLER); }
void __tsan_write_range(void* at, std::size_t bytes) { plain_access(at, bytes, races::kWrite, CALLER); }
void __tsan_atomic_signal_fence(int) {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __tsan_init() {}
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
