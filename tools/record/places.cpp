#include "tools/record/places.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "platform/posix/posix.hpp"
#include "tools/record/cache.hpp"

namespace lock2::record {
namespace {

constexpr Id kNoRoom = (Id{1} << 18) - 1;  // Cached in place of 0, so that a full table is not searched every time.

constinit Cache<8, 18> known_modules;
constinit Cache<14, 18> known_stacks;

template <class KnownIds, class Intern>
Id cached(KnownIds& known, std::uint64_t hash, Intern intern) {
  Id id = known.find(hash);
  if (id == 0) [[unlikely]] {
    id = intern();
    known.add(hash, id != 0 ? id : kNoRoom);
  }
  return id != kNoRoom ? id : 0;
}

Module describe(const link_map& map) {
  const platform::KeepErrno keep_errno;
  Module module{};
  char* const path = module.path.data();
  const std::size_t room = module.path.size() - 1;
  if (map.l_name[0] == '\0') {
    [[maybe_unused]] const ssize_t length = readlink("/proc/self/exe", path, room);
  } else {
    if (map.l_name[0] != '/' && getcwd(path, room) != nullptr) path[std::strlen(path)] = '/';
    std::strncat(path, map.l_name, room - std::strlen(path));
  }
  struct stat status {};
  if (stat(path, &status) == 0) module.modified = modification_time(status);
  return module;
}

[[gnu::noinline]] Id intern_module(Common& common, const link_map& map) {
  const Module module = describe(map);
  auto hash = static_cast<std::uint64_t>(module.modified);
  for (const char* letter = module.path.data(); *letter != '\0'; ++letter) {
    hash = mix(hash, static_cast<unsigned char>(*letter));
  }
  return common.modules.intern(hash, [&](Module& entry) { entry = module; });
}

[[gnu::noinline]] Id intern_stack(Common& common, std::span<const std::uintptr_t> calls) {
  Stack stack{static_cast<std::uint32_t>(calls.size()), {}};
  std::uint64_t hash = 0;
  for (std::size_t index = 0; index < calls.size(); ++index) {
    stack.calls[index] = place_of(common, reinterpret_cast<const void*>(calls[index]));
    hash = mix(hash, stack.calls[index].bits);
  }
  const Id id = common.stacks.intern(hash, [&](Stack& entry) { entry = stack; });
  if (id == 0) common.lost_stacks.fetch_add(1, std::memory_order_relaxed);
  return id;
}

}  // namespace

Place place_of(Common& common, const void* address) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  dl_find_object object;
  if (_dl_find_object(const_cast<void*>(address), &object) != 0) return Place::in(0, number);
  const link_map& map = *object.dlfo_link_map;
  const Id module =
      cached(known_modules, mix(0, reinterpret_cast<std::uintptr_t>(&map)), [&] { return intern_module(common, map); });
  return Place::in(module, module != 0 ? number - map.l_addr : number);
}

Id current_stack(Common& common, Origin origin, std::uint32_t depth) {
  std::array<std::uintptr_t, kMaxFrames> buffer;
  const std::span calls(buffer.data(), unwind(origin, {buffer.data(), std::min(depth, kMaxFrames)}));
  std::uint64_t hash = 0;
  // The multiplications do not wait for each other, as they would in mix.
  for (const std::uintptr_t call : calls) hash = std::rotl(hash, 7) + call * kGoldenRatio;
  return cached(known_stacks, mix(hash, 0), [&] { return intern_stack(common, calls); });
}

}  // namespace lock2::record

// The next library may be loaded where this one was.
extern "C" [[gnu::visibility("default")]] int dlclose(void* handle) noexcept {
  const int result = reinterpret_cast<int (*)(void*)>(dlsym(RTLD_NEXT, "dlclose"))(handle);
  lock2::record::forget_unwind_rules();
  lock2::record::known_modules.clear();
  lock2::record::known_stacks.clear();
  return result;
}
