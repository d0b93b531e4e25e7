#include "lib/preload/libc.hpp"

#include <gnu/libc-version.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstring>

#include "lib/preload/binding.hpp"
#include "lib/preload/observer.hpp"
#include "platform/posix/posix.hpp"

namespace lock2::preload {

constinit Libc libc{};
constinit std::atomic<std::ptrdiff_t> thread_id_offset{0};
constinit std::ptrdiff_t cancellation_offset = 0;
constinit SpinLockValues spin_lock_values{};
constinit std::atomic<bool> gave_up{false};
constinit bool cancels_only_in_system_calls = false;
constinit CondAttribute cond_is_shared{};
constinit CondAttribute cond_is_monotonic{};

namespace {

// glibc describes its thread descriptor to debuggers. Returns 0 if it does not.
std::ptrdiff_t find_thread_field(const LoadedObject& object, const char* name) {
  struct Field {
    std::uint32_t bits, count, offset;
  };
  const auto* field = static_cast<const Field*>(object.find(name));
  if (field == nullptr || field->bits != 32) return 0;
  return static_cast<std::ptrdiff_t>(pthread_self() + field->offset - lock2_thread_self());
}

template <class Object>
bool is_zero(const Object& object) {
  const Object zero{};
  return std::memcmp(&object, &zero, sizeof object) == 0;
}

bool mutex_is_as_built(std::uint32_t thread) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutex_t mutex;
  libc.pthread_mutex_init(&mutex, &attributes);
  const Mutex& seen = view(&mutex);
  const bool ours = seen.is_ours() && seen.is_recursive() && is_zero(seen.core);
  const bool owned = libc.pthread_mutex_trylock(&mutex) == 0 && seen.owner == thread && thread != 0;
  libc.pthread_mutex_unlock(&mutex);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  libc.pthread_mutex_init(&mutex, &attributes);
  return ours && owned && !seen.is_ours();
}

// The one word that libc's init sets for an attribute. No bits are found if there are more, or if it is among ours.
CondAttribute find_attribute(int (*set)(pthread_condattr_t*, int), int value) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  set(&attributes, value);
  pthread_cond_t cond{};
  libc.pthread_cond_init(&cond, &attributes);
  const auto words = std::bit_cast<std::array<std::uint32_t, sizeof cond / 4>>(cond);
  CondAttribute found{};
  for (std::uint32_t word = 0; word != words.size(); ++word) {
    if (words[word] == 0) continue;
    if (found.bits != 0 || word < sizeof(Cond) / 4) return {};
    found = {word, words[word]};
  }
  return found;
}

bool find_cond_attributes() {
  const CondAttribute shared = find_attribute(pthread_condattr_setpshared, PTHREAD_PROCESS_SHARED);
  const CondAttribute monotonic = find_attribute(pthread_condattr_setclock, CLOCK_MONOTONIC);
  cond_is_shared = shared;
  cond_is_monotonic = monotonic;
  return shared.bits != 0 && monotonic.bits != 0 &&
         (shared.word != monotonic.word || (shared.bits & monotonic.bits) == 0);
}

bool rwlock_is_as_built() {
  pthread_rwlockattr_t attributes;
  pthread_rwlockattr_init(&attributes);
  pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
  pthread_rwlock_t rwlock;
  libc.pthread_rwlock_init(&rwlock, &attributes);
  const Rwlock& seen = view(&rwlock);
  const bool ours = seen.kind == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP && is_zero(seen.core);
  pthread_rwlockattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  libc.pthread_rwlock_init(&rwlock, &attributes);
  return ours && !seen.is_ours();
}

bool barrier_is_as_built() {
  constexpr unsigned kCount = 3;
  pthread_barrier_t barrier;
  std::memset(&barrier, ~0, sizeof barrier);
  pthread_barrier_init(&barrier, nullptr, kCount);
  const Barrier& seen = view(&barrier);
  const bool ours = seen.is_ours() && seen.count == kCount && seen.arrivals == 0 && seen.departures == 0;
  pthread_barrierattr_t attributes;
  pthread_barrierattr_init(&attributes);
  pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(&barrier, &attributes, kCount);
  return ours && !seen.is_ours();
}

bool find_spin_lock_values() {
  pthread_spinlock_t lock = 0;
  libc.pthread_spin_init(&lock, PTHREAD_PROCESS_SHARED);
  const int free = lock;
  libc.pthread_spin_lock(&lock);
  const int held = lock;
  libc.pthread_spin_unlock(&lock);
  spin_lock_values = {static_cast<std::uint32_t>(free), static_cast<std::uint32_t>(held)};
  return held != free && lock == free;
}

// The library is linked to be initialised first, since any other constructor may open a plugin or enter a sandbox.
// That is before libc's own, which is what sets environ. Of two copies, the one that gets the calls runs last.
[[gnu::constructor(101)]] void start_at_load(int /*count*/, char** /*arguments*/, char** environment) {
  const platform::KeepErrno keep_errno;
  const bool is_first = environ == nullptr;
  if (is_first) environ = environment;
  if (start()) {
    stand_in_for_libc(is_first);
  } else if (!kObserved) {
    step_out_of_calls();
  }
}

}  // namespace

// This runs at load, or sooner if the loader itself calls an allocator that locks. There is one thread then.
bool start() {
  if (is_running() || gave_up.load(std::memory_order_acquire)) return is_running();
  const LoadedObject object = find_libc();
  bind_own_calls(object);
#define LOCK2_FIND(name) libc.name = reinterpret_cast<decltype(libc.name)>(object.find(#name));
  LOCK2_LIBC_FUNCTIONS(LOCK2_FIND)
#undef LOCK2_FIND
  const std::ptrdiff_t offset = find_thread_field(object, "_thread_db_pthread_tid");
  cancellation_offset = find_thread_field(object, "_thread_db_pthread_cancelhandling");
  const auto* thread =
      reinterpret_cast<const std::uint32_t*>(lock2_thread_self() + static_cast<std::uintptr_t>(offset));
  if (offset == 0 || cancellation_offset == 0 || !mutex_is_as_built(*thread) || !find_cond_attributes() ||
      !rwlock_is_as_built() || !barrier_is_as_built() || !find_spin_lock_values()) {
    gave_up.store(true, std::memory_order_release);
    platform::report("the preload does not understand this libc's locks; leaving locks to libc");
    return false;
  }
  cancels_only_in_system_calls = strverscmp(gnu_get_libc_version(), "2.41") >= 0;
  platform::prepare_fork_epoch();
  thread_id_offset.store(offset, std::memory_order_release);
  return true;
}

}  // namespace lock2::preload
