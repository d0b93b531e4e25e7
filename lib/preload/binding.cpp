#include "lib/preload/binding.hpp"

#include <lock2/detail/base.h>

#include <initializer_list>

#include "lib/preload/elf_editor.hpp"
#include "platform/platform.hpp"

namespace lock2::preload {
namespace {

using Address = ElfEditor::Address;
using Symbol = LoadedObject::Symbol;

bool starts_with_any(const char* name, std::initializer_list<const char*> prefixes) {
  for (const char* prefix : prefixes) {  // NOLINT(readability-use-anyofallof)
    if (after_prefix(name, prefix) != nullptr) return true;
  }
  return false;
}

bool is_allocator(const char* name) {
  return starts_with_any(name, {"malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "free"});
}

bool is_lock_function(const char* name) {
  if (after_prefix(name, "pthread_cancel") != nullptr) return true;
  while (*name == '_') ++name;
  return starts_with_any(name, {"pthread_mutex_", "pthread_cond_", "pthread_rwlock_", "pthread_barrier_",
                                "pthread_spin_", "sem_", "mtx_", "cnd_"});
}

const link_map* program() {
  const link_map* map = &LoadedObject::own_map();
  while (map->l_prev != nullptr) map = map->l_prev;
  return map;
}

const link_map* first_libc_from(const link_map* map) {
  while (map != nullptr && LoadedObject(*map).find("gnu_get_libc_version") == nullptr) map = map->l_next;
  return map;
}

// Our lock functions, and the objects that we hide them in: those after us in the search order, up to `end`.
class Hidden {
 public:
  explicit Hidden(const link_map* end) : own_map_(LoadedObject::own_map()), own_(own_map_), end_(end) {}

  [[nodiscard]] bool any() const {
    bool found = false;
    own_.for_each_export([&](const Symbol& ours) { found = found || target_of(ours) != own_.address_of(ours); });
    return found;
  }

  // Points what is bound to us already, and then our symbols for later look-ups, at the hidden functions.
  [[nodiscard]] bool uncover(const LoadedObject& libc) const {
    const auto choose = [&](const char* name, Address bound) {
      if (!is_lock_function(name)) return bound;
      Address chosen = bound;
      own_.for_each_version(name, [&](const Symbol& ours) {
        if (own_.address_of(ours) == bound) chosen = target_of(ours);
      });
      return chosen;
    };
    for (const link_map* map = program(); map != nullptr; map = map->l_next) {
      if (!ElfEditor(*map, libc).rebind(choose)) return false;
    }
    const auto move = [&](Symbol& ours) { own_.move(ours, target_of(ours)); };
    return ElfEditor(own_map_, libc).edit_symbols([&] { own_.for_each_export(move); });
  }

 private:
  // What a call to `ours` would reach without us, or `ours` if that is none of these objects.
  [[nodiscard]] Address target_of(const Symbol& ours) const {
    Address found = 0;
    const char* name = own_.name_of(ours);
    for (const link_map* map = own_map_.l_next; map != end_ && found == 0 && is_lock_function(name);
         map = map->l_next) {
      const LoadedObject object(*map);
      object.for_each_version(name, [&](const Symbol& theirs) {
        const bool matches = !object.is_versioned(theirs) || object.is_old_version(theirs) == own_.is_old_version(ours);
        if (matches && ELF64_ST_TYPE(theirs.st_info) == STT_FUNC) found = object.address_of(theirs);
      });
    }
    return found != 0 ? found : own_.address_of(ours);
  }

  const link_map& own_map_;
  LoadedObject own_;
  const link_map* end_;
};

// RTLD_DEEPBIND, dlvsym and dlsym on libc's handle all look past a preload, and would give one lock two
// implementations. So libc's own symbols are made to name our functions.
bool redirect(const link_map& libc_map) {
  const LoadedObject libc(libc_map);
  const LoadedObject own(LoadedObject::own_map());
  return ElfEditor(libc_map, libc).edit_symbols([&] {
    own.for_each_export([&](const Symbol& ours) {
      if (!is_lock_function(own.name_of(ours))) return;
      libc.for_each_version(own.name_of(ours), [&](Symbol& theirs) {
        if (own.is_versioned(ours) && own.is_old_version(ours) != libc.is_old_version(theirs)) return;
        libc.move(theirs, own.address_of(ours));
      });
    });
  });
}

}  // namespace

LoadedObject find_libc() {
  const link_map* map = first_libc_from(program());
  if (map == nullptr) lock2_fatal("the preload needs glibc");
  return LoadedObject(*map);
}

// glibc's locks call nothing that a program can replace. A wrapper may lock, or not be initialised yet.
void bind_own_calls(const LoadedObject& libc) {
  (void)ElfEditor(LoadedObject::own_map(), libc).rebind([&](const char* name, Address bound) {
    const void* function = is_allocator(name) ? nullptr : libc.find_function(name);
    return function != nullptr ? reinterpret_cast<Address>(function) : bound;
  });
}

void stand_in_for_libc(bool is_first) {
  const link_map& own = LoadedObject::own_map();
  const link_map* libc_map = first_libc_from(&own);
  if (libc_map == nullptr) return;
  const LoadedObject libc(*libc_map);

  // The wrappers end at the object that libc's symbols name: libc, or a later copy of the preload, which has run.
  const link_map* end = own.l_next;
  while (LoadedObject(*end).find("mtx_init") != libc.find("mtx_init")) end = end->l_next;
  const Hidden wrappers(end);

  // A wrapper passes its calls to the function that it finds in libc. One that has looked already has glibc's own,
  // and must not get our locks.
  const bool redirected = redirect(*libc_map);
  if (wrappers.any() && !(is_first && redirected && wrappers.uncover(libc))) {
    platform::report(
        "a later library's wrappers of the lock functions are bypassed; put it before lock2 in LD_PRELOAD");
  }
}

void step_out_of_calls() {
  const link_map* libc = first_libc_from(&LoadedObject::own_map());
  // If the kernel refuses, our functions pass the calls on.
  if (libc != nullptr) (void)Hidden(libc->l_next).uncover(LoadedObject(*libc));
}

}  // namespace lock2::preload
