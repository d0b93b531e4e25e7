// Finds the modules that use lock2's own locks and were compiled without LOCK2_CHECKED, so that check cannot see them.
// One that has the static library imports the profiler's hooks, and one that uses the shared library imports its
// functions. Stripping removes neither, and the names are in memory even if the file is gone.
#include <link.h>

#include "tools/record/check_layout.hpp"
#include "tools/record/module_marks.hpp"
#include "tools/record/places.hpp"
#include "tools/record/session.hpp"

namespace lock2::record {
namespace {

using namespace std::string_view_literals;

void examine(const link_map& map) {
  auto* recording = Session::get<CheckRecording>();
  const std::string_view file = base_name(map.l_name);
  if (recording == nullptr || map.l_ld == nullptr || is_preload(file) || file.find("liblock2.so") == 0) return;
  if (!(has_dynamic_name(map, "\0lock2_"sv) || is_program_with_note(map))) return;
  if (has_dynamic_name(map, "lock2_preloaded_checker")) return;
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
