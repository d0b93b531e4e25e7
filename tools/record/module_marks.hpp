// The signs that a loaded module links lock2, and how it was compiled.
#pragma once

#include <link.h>
#include <lock2/detail/note.h>

#include <array>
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
  return address != 0 && memmem(names, size, part.data(), part.size()) != nullptr;
}

// One of lock2's ELF notes, up to its 32-bit value.
template <std::size_t size>
struct NoteHeader {
  ElfW(Nhdr) sizes;
  std::array<char, (size + 3) / 4 * 4> name{};

  NoteHeader(const char (&text)[size], ElfW(Word) type) : sizes{size, sizeof(std::int32_t), type} {
    std::memcpy(name.data(), text, size);
  }
};

// The value of the module's first such note, or null.
template <std::size_t size>
const std::int32_t* find_note(const link_map& map, const NoteHeader<size>& header) {
  struct Search {
    const link_map& map;
    const NoteHeader<size>& header;
    const void* found;
  } search{map, header, nullptr};
  const auto visit = [](dl_phdr_info* module, std::size_t /*size*/, void* argument) {
    Search& state = *static_cast<Search*>(argument);
    if (module->dlpi_name != state.map.l_name) return 0;
    for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      if (segment.p_type != PT_NOTE || state.found != nullptr) continue;
      const auto* notes = reinterpret_cast<const char*>(module->dlpi_addr + segment.p_vaddr);
      state.found = memmem(notes, segment.p_memsz, &state.header, sizeof state.header);
    }
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  if (search.found == nullptr) return nullptr;
  return reinterpret_cast<const std::int32_t*>(static_cast<const char*>(search.found) + sizeof header);
}

// Goes by the note of platform/copies.cpp.
inline bool has_static_library(const link_map& map) { return find_note(map, NoteHeader("lock2", 1)) != nullptr; }

inline bool has_unchecked_file(const link_map& map) {
  return find_note(map, NoteHeader(LOCK2_NOTE_NAME, LOCK2_NOTE_UNCHECKED)) != nullptr;
}

// Stores `entry_point` where the module's note of that type asks for it. Returns false if there is no such note.
template <class Pointer>
bool give_entry_point(const link_map& map, ElfW(Word) type, Pointer entry_point) {
  const std::int32_t* distance = find_note(map, NoteHeader(LOCK2_NOTE_NAME, type));
  if (distance == nullptr) return false;
  *reinterpret_cast<Pointer*>(reinterpret_cast<std::intptr_t>(distance) + *distance) = entry_point;
  return true;
}

}  // namespace lock2::record
