#include "tools/record/places.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "platform/posix/posix.hpp"
#include "tools/record/cache.hpp"
#include "tools/record/next.hpp"
#include "tools/record/session.hpp"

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

[[gnu::noinline]] Id intern_module(Common& common, const link_map& map) {
  const platform::KeepErrno keep_errno;
  if (map.l_name[0] != '\0') return common.add_module(Path::absolute(map.l_name));
  Path path{};
  [[maybe_unused]] const ssize_t length = readlink("/proc/self/exe", path.letters.data(), path.letters.size() - 1);
  return common.add_module(path);
}

[[gnu::noinline]] Id intern_stack(Common& common, std::span<const std::uintptr_t> calls) {
  Stack stack{static_cast<std::uint32_t>(calls.size()), {}};
  for (std::size_t index = 0; index < calls.size(); ++index) {
    stack.calls[index] = place_of(common, reinterpret_cast<const void*>(calls[index]));
  }
  return common.add_stack(stack);
}

LOCK2_NEXT(dlclose, int(void*))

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
  return cached(known_stacks, mix(hash, common.era.load(std::memory_order_relaxed)),
                [&] { return intern_stack(common, calls); });
}

}  // namespace lock2::record

// The next library may be loaded where this one was.
LOCK2_RECORDER_EXPORT int dlclose(void* handle) noexcept {
  const int result = lock2::record::next_dlclose(handle);
  lock2::record::forget_unwind_rules();
  lock2::record::known_modules.clear();
  lock2::record::known_stacks.clear();
  return result;
}
