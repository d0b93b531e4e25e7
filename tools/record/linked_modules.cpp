// Connects the checker to the modules that were compiled with LOCK2_CHECKED, and lists those with lock calls that it
// cannot see. It goes by notes and imported names, which stripping leaves and which are in memory even if the file is
// gone.
#include <link.h>
#include <lock2/detail/checked.h>

#include <algorithm>
#include <array>

#include "tools/record/check_layout.hpp"
#include "tools/record/module_marks.hpp"
#include "tools/record/places.hpp"
#include "tools/record/session.hpp"

namespace lock2::record {
namespace {

using namespace std::string_view_literals;

// Other languages call the library's own copies of the inline functions, which are not checked.
bool imports_lock_calls(const link_map& map) {
  const std::array unlocks = {"\0lock2_mutex_unlock\0"sv, "\0lock2_rwlock_rdunlock\0"sv, "\0lock2_rwlock_wrunlock\0"sv,
                              "\0lock2_rwlock_upunlock\0"sv, "\0lock2_monitor_exit\0"sv};
  return std::ranges::any_of(unlocks, [&](std::string_view name) { return has_dynamic_name(map, name); });
}

void examine(const link_map& map) {
  auto* recording = Session::get<CheckRecording>();
  const std::string_view file = base_name(map.l_name);
  if (recording == nullptr || map.l_ld == nullptr || is_preload(file) || file.find("liblock2.so") == 0) return;
  const bool has_checked_file = give_entry_point(map, LOCK2_NOTE_CHECKER, &lock2_preloaded_checker) ||
                                has_dynamic_name(map, "lock2_preloaded_checker");
  const bool hides_locks =
      has_unchecked_file(map) ||
      (has_checked_file ? imports_lock_calls(map) : has_dynamic_name(map, "\0lock2_"sv) || has_static_library(map));
  if (!hides_locks) return;
  const Id module = place_of(recording->common, map.l_ld).module();
  if (module != 0) recording->hides_locks[module - 1] = true;
}

[[gnu::constructor]] void examine_at_load() {
  for (const link_map* map = _r_debug.r_map; map != nullptr; map = map->l_next) examine(*map);
}

}  // namespace
}  // namespace lock2::record

// The start-up code of every library calls this if it is defined. Standing in front of dlopen would instead change
// whose search path it uses.
LOCK2_RECORDER_EXPORT void __gmon_start__() {
  dl_find_object object;
  if (_dl_find_object(__builtin_return_address(0), &object) == 0) lock2::record::examine(*object.dlfo_link_map);
}
