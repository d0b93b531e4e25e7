// The signs that a loaded module links lock2.
#pragma once

#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

namespace lock2::record {

// Whether `part` is among the names that the module imports and exports. It must have a dynamic section.
inline bool has_dynamic_name(const link_map& map, std::string_view part) {
  ElfW(Addr) address = 0;
  std::size_t size = 0;
  for (const ElfW(Dyn)* entry = map.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) address = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
  }
  // The loader adds the base only where the dynamic section is writable.
  const auto* names = reinterpret_cast<const char*>(address < map.l_addr ? address + map.l_addr : address);
  return memmem(names, size, part.data(), part.size()) != nullptr;
}

// mold leaves a program no weak imports. The note of platform/copies.cpp remains.
inline bool is_program_with_note(const link_map& map) {
  using namespace std::string_view_literals;
  constexpr std::string_view kNote = "\6\0\0\0\4\0\0\0\1\0\0\0lock2\0"sv;
  if (&map != _r_debug.r_map) return false;
  const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM));
  return std::ranges::any_of(segments, [&](const ElfW(Phdr) & segment) {
    const auto* notes = reinterpret_cast<const char*>(map.l_addr + segment.p_vaddr);
    return segment.p_type == PT_NOTE && memmem(notes, segment.p_memsz, kNote.data(), kNote.size()) != nullptr;
  });
}

}  // namespace lock2::record
