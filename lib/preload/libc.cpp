#include "lib/preload/libc.hpp"

#include <unistd.h>

#include <cstring>
#include <initializer_list>

#include "lib/preload/elf.hpp"
#include "platform/posix/posix.hpp"

namespace lock2::preload {

constinit Libc libc{};
constinit std::atomic<std::ptrdiff_t> thread_id_offset{0};

namespace {

constinit std::atomic<bool> gave_up{false};

const link_map* first_libc_from(const link_map* map) {
  while (map != nullptr && LoadedObject(*map).find("gnu_get_libc_version") == nullptr) map = map->l_next;
  return map;
}

LoadedObject find_libc() {
  const link_map* first = &LoadedObject::own_map();
  while (first->l_prev != nullptr) first = first->l_prev;
  const link_map* map = first_libc_from(first);
  if (map == nullptr) lock2_fatal("the preload needs glibc");
  return LoadedObject(*map);
}

// glibc describes its thread descriptor to debuggers. Returns 0 if it does not.
std::ptrdiff_t find_thread_id_offset(const LoadedObject& object) {
  struct Field {
    std::uint32_t bits, count, offset;
  };
  const auto* id = static_cast<const Field*>(object.find("_thread_db_pthread_tid"));
  if (id == nullptr || id->bits != 32) return 0;
  return static_cast<std::ptrdiff_t>(pthread_self() + id->offset - lock2_thread_self());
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

bool cond_is_as_built() {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_condattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_cond_t cond;
  libc.pthread_cond_init(&cond, &attributes);
  return view(&cond).attributes() == (Cond::kShared | Cond::kMonotonic) && is_zero(view(&cond).core);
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

bool is_lock_function(const char* name) {
  while (*name == '_') ++name;
  for (const char* family : {"pthread_mutex_", "pthread_cond_", "pthread_rwlock_", "mtx_", "cnd_"}) {
    if (after_prefix(name, family) != nullptr) return true;
  }
  return false;
}

// RTLD_DEEPBIND, dlvsym and dlsym on libc's handle all look past a preload, and would give one lock two
// implementations. So libc's own symbols are made to name our functions.
void redirect(const LoadedObject& from, const LoadedObject& to) {
  const platform::KeepErrno keep_errno;
  if (!from.set_writable(true)) return;
  to.for_each_export([&](const LoadedObject::Symbol& ours) {
    if (!is_lock_function(to.name_of(ours))) return;
    from.for_each_version(to.name_of(ours), [&](LoadedObject::Symbol& theirs) {
      if (to.is_versioned(ours) && to.is_old_version(ours) != from.is_old_version(theirs)) return;
      from.move(theirs, to.address_of(ours));
    });
  });
  [[maybe_unused]] const bool restored = from.set_writable(false);
}

// The library is linked to be initialised first, since any other constructor may open a plugin or enter a sandbox.
// That is before libc's own, which is what sets environ. Of two copies, the one that gets the calls runs last.
[[gnu::constructor(101)]] void start_at_load(int /*count*/, char** /*arguments*/, char** environment) {
  if (environ == nullptr) environ = environment;
  const link_map& own = LoadedObject::own_map();
  const link_map* overridden = first_libc_from(&own);
  if (start() && overridden != nullptr) redirect(LoadedObject(*overridden), LoadedObject(own));
}

}  // namespace

// This runs at load, or sooner if the loader itself calls an allocator that locks. There is one thread then.
bool start() {
  if (is_running() || gave_up.load(std::memory_order_acquire)) return is_running();
  const LoadedObject object = find_libc();
  // glibc's locks call nothing that a program can replace. A wrapper may lock, or not be initialised yet.
  LoadedObject(LoadedObject::own_map()).bind_calls_to(object);
#define LOCK2_FIND(name) libc.name = reinterpret_cast<decltype(libc.name)>(object.find(#name));
  LOCK2_LIBC_FUNCTIONS(LOCK2_FIND)
#undef LOCK2_FIND
  const std::ptrdiff_t offset = find_thread_id_offset(object);
  const auto* thread =
      reinterpret_cast<const std::uint32_t*>(lock2_thread_self() + static_cast<std::uintptr_t>(offset));
  if (offset == 0 || !mutex_is_as_built(*thread) || !cond_is_as_built() || !rwlock_is_as_built()) {
    gave_up.store(true, std::memory_order_release);
    platform::report("this libc is not laid out like the one that the preload was built for; leaving locks to libc");
    return false;
  }
  platform::prepare_fork_epoch();
  thread_id_offset.store(offset, std::memory_order_release);
  return true;
}

}  // namespace lock2::preload
