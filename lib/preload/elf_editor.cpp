#include "lib/preload/elf_editor.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#define LOCK2_FUNCTION_IN(library, name) reinterpret_cast<decltype(&(name))>((library).find(#name))

namespace lock2::preload {
namespace {

#ifdef __x86_64__
constexpr std::uint32_t kAddressRelocations[] = {R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_64};
#else
constexpr std::uint32_t kAddressRelocations[] = {R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_ABS64};
#endif

std::span<const ElfW(Phdr)> segments_of(const link_map& map, const LoadedObject& libc) {
  struct Search {
    const char* name;
    std::span<const ElfW(Phdr)> found;
  } search{map.l_name, {}};
  const auto look = [](dl_phdr_info* object, std::size_t /*size*/, void* argument) {
    auto& state = *static_cast<Search*>(argument);
    if (object->dlpi_name == state.name) state.found = {object->dlpi_phdr, object->dlpi_phnum};
    return state.found.empty() ? 0 : 1;
  };
  LOCK2_FUNCTION_IN(libc, dl_iterate_phdr)(look, &search);
  return search.found;
}

}  // namespace

ElfEditor::ElfEditor(const link_map& map, const LoadedObject& libc)
    : object_(map),
      libc_(libc),
      base_(map.l_addr),
      page_size_(static_cast<Address>(LOCK2_FUNCTION_IN(libc, getpagesize)())),
      segments_(segments_of(map, libc)) {}

bool ElfEditor::protect(const Pages& pages, bool writable) const {
  const int protection = pages.protection | (writable ? PROT_WRITE : 0);
  return LOCK2_FUNCTION_IN(libc_, mprotect)(reinterpret_cast<void*>(pages.begin), pages.end - pages.begin,
                                            protection) == 0;
}

// Slots inside code, which only text relocations make, are left out.
bool ElfEditor::is_import(const LoadedObject::Relocation& entry) const {
  return std::ranges::count(kAddressRelocations, ELF64_R_TYPE(entry.r_info)) != 0 && entry.r_addend == 0 &&
         (flags_at(base_ + entry.r_offset) & PF_W) != 0;
}

// The loader leaves the last, partial page writable.
ElfEditor::Pages ElfEditor::read_only_imports() const {
  for (const Segment& segment : segments_) {
    const Address begin = base_ + segment.p_vaddr;
    if (segment.p_type == PT_GNU_RELRO) return {page_of(begin), page_of(begin + segment.p_memsz), PROT_READ};
  }
  return {};
}

// Where the linker keeps the tables with the code, as on AArch64, these pages are executable. They stay so meanwhile:
// a policy against writable code then refuses the first step, and not the last.
ElfEditor::Pages ElfEditor::symbol_pages() const {
  const auto symbols = object_.symbols();
  const auto begin = reinterpret_cast<Address>(symbols.data());
  const ElfW(Word) flags = flags_at(begin);
  const int protection =
      PROT_READ | ((flags & PF_W) != 0 ? PROT_WRITE : 0) | ((flags & PF_X) != 0 ? PROT_EXEC | branch_protection() : 0);
  return {page_of(begin), page_of(begin + symbols.size_bytes() + page_size_ - 1), protection};
}

// The loader guards the code of an object that is marked for BTI, if the CPU has it.
int ElfEditor::branch_protection() const {  // NOLINT(readability-convert-member-functions-to-static)
#ifdef __aarch64__
  const auto note = std::ranges::find(segments_, ElfW(Word){PT_GNU_PROPERTY}, &Segment::p_type);
  if (note == segments_.end() || (LOCK2_FUNCTION_IN(libc_, getauxval)(AT_HWCAP2) & HWCAP2_BTI) == 0) return 0;
  // After four words of header come the properties: a type, a size, and data padded to 8 bytes.
  const std::span words(reinterpret_cast<const std::uint32_t*>(base_ + note->p_vaddr), note->p_memsz / 4);
  for (std::size_t at = 4; at + 2 < words.size(); at += 2 + (words[at + 1] + 7) / 8 * 2) {
    if (words[at] != GNU_PROPERTY_AARCH64_FEATURE_1_AND) continue;
    return (words[at + 2] & GNU_PROPERTY_AARCH64_FEATURE_1_BTI) != 0 ? PROT_BTI : 0;
  }
#endif
  return 0;
}

ElfW(Word) ElfEditor::flags_at(Address address) const {
  for (const Segment& segment : segments_) {
    if (segment.p_type == PT_LOAD && address - (base_ + segment.p_vaddr) < segment.p_memsz) return segment.p_flags;
  }
  return 0;
}

}  // namespace lock2::preload
