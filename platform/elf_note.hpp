// Finding lock2's ELF notes in a loaded module.
#pragma once

#include <link.h>

#include <cstdint>
#include <cstring>

namespace lock2::platform {

// The 32-bit value of the module's first note with this name and type, or null. It tries every offset, since linkers
// differ in how they pad the notes of one segment.
template <std::size_t size>
const std::int32_t* find_note(const dl_phdr_info& module, const char (&name)[size], std::uint32_t type) {
  struct Note {
    std::uint32_t name_size, value_size, type;
    char name[size];
    std::int32_t value;
  };
  for (unsigned index = 0; index < module.dlpi_phnum; ++index) {
    const auto& segment = module.dlpi_phdr[index];
    for (std::size_t offset = 0; segment.p_type == PT_NOTE && offset + sizeof(Note) <= segment.p_memsz; offset += 4) {
      const auto& note = *reinterpret_cast<const Note*>(module.dlpi_addr + segment.p_vaddr + offset);
      if (note.name_size == size && note.value_size == sizeof note.value && note.type == type &&
          std::memcmp(note.name, name, size) == 0) {
        return &note.value;
      }
    }
  }
  return nullptr;
}

// What a note points to, if its value is the distance from there.
template <class T>
T& target_of(const std::int32_t& distance) {
  return *reinterpret_cast<T*>(reinterpret_cast<std::intptr_t>(&distance) + distance);
}

// The note of a module that has a copy of the library.
inline const std::int32_t* find_beacon_note(const dl_phdr_info& module) { return find_note(module, "lock2", 1); }

}  // namespace lock2::platform
