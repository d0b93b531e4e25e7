// Finds the modules that use lock2's own locks and were compiled without LOCK2_CHECKED, so that check cannot see them.
// One that has the static library imports the profiler's hooks, and one that uses the shared library imports its
// functions. Stripping removes neither, and the names are in memory even if the file is gone.
#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <span>

#include "tools/record/check_layout.hpp"
#include "tools/record/places.hpp"
#include "tools/record/session.hpp"

namespace lock2::record {
namespace {

using namespace std::string_view_literals;

std::string_view dynamic_names(const link_map& map) {
  ElfW(Addr) address = 0;
  std::size_t size = 0;
  for (const ElfW(Dyn)* entry = map.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) address = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
  }
  // The loader adds the base only where the dynamic section is writable.
  return {reinterpret_cast<const char*>(address < map.l_addr ? address + map.l_addr : address), size};
}

// mold leaves a program no weak imports. The note of platform/copies.cpp remains.
bool is_program_with_note(const link_map& map) {
  constexpr std::string_view kNote = "\6\0\0\0\4\0\0\0\1\0\0\0lock2\0"sv;
  if (&map != _r_debug.r_map) return false;
  const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM));
  return std::ranges::any_of(segments, [&](const ElfW(Phdr) & segment) {
    const auto* notes = reinterpret_cast<const char*>(map.l_addr + segment.p_vaddr);
    return segment.p_type == PT_NOTE && memmem(notes, segment.p_memsz, kNote.data(), kNote.size()) != nullptr;
  });
}

void examine(const link_map& map) {
  auto* recording = Session::get<CheckRecording>();
  const std::string_view file = base_name(map.l_name);
  if (recording == nullptr || map.l_ld == nullptr || is_preload(file) || file.starts_with("liblock2.so")) return;
  const std::string_view names = dynamic_names(map);
  const auto has = [&](std::string_view name) {
    return memmem(names.data(), names.size(), name.data(), name.size()) != nullptr;
  };
  if (!(has("\0lock2_"sv) || is_program_with_note(map)) || has("lock2_preloaded_checker")) return;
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
