// The signs that a loaded module links lock2, and how it was compiled.
#pragma once

#include <link.h>
#include <lock2/detail/note.h>

#include <cstring>
#include <string_view>

#include "platform/elf_note.hpp"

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
  return address != 0 && memmem(names, size, part.data(), part.size()) != nullptr;
}

// The module's program headers, which lead to its notes.
inline dl_phdr_info headers_of(const link_map& map) {
  dl_phdr_info found{};
  found.dlpi_name = map.l_name;
  const auto visit = [](dl_phdr_info* module, std::size_t /*size*/, void* argument) {
    auto& wanted = *static_cast<dl_phdr_info*>(argument);
    if (module->dlpi_name != wanted.dlpi_name) return 0;
    wanted = *module;
    return 1;
  };
  dl_iterate_phdr(visit, &found);
  return found;
}

inline bool has_static_library(const link_map& map) { return platform::find_beacon_note(headers_of(map)) != nullptr; }

inline bool has_unchecked_file(const link_map& map) {
  return platform::find_note(headers_of(map), LOCK2_NOTE_NAME, LOCK2_NOTE_UNCHECKED) != nullptr;
}

// Stores `entry_point` where the module's note of that type asks for it. Returns false if there is no such note.
template <class Pointer>
bool give_entry_point(const link_map& map, ElfW(Word) type, Pointer entry_point) {
  const std::int32_t* note = platform::find_note(headers_of(map), LOCK2_NOTE_NAME, type);
  if (note != nullptr) platform::target_of<Pointer>(*note) = entry_point;
  return note != nullptr;
}

}  // namespace lock2::record
