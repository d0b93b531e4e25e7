#include "lib/preload/elf.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <initializer_list>

namespace lock2::preload {
namespace {

struct GnuHashHeader {
  std::uint32_t buckets;
  std::uint32_t first_symbol;
  std::uint32_t filter_words;
  std::uint32_t filter_shift;
};

ElfW(Xword) entry_of(const link_map& map, ElfW(Sxword) tag) {
  for (const ElfW(Dyn)* entry = map.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

// The loader has already added the base to the entries of a writable dynamic section, which the vDSO's is not.
template <class T>
T* table(const link_map& map, ElfW(Sxword) tag) {
  const ElfW(Addr) address = entry_of(map, tag);
  return reinterpret_cast<T*>(address != 0 && address < map.l_addr ? address + map.l_addr : address);
}

bool is_allocator(const char* name) {
  for (const char* function : {"malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "free"}) {
    if (after_prefix(name, function) != nullptr) return true;
  }
  return false;
}

}  // namespace

const char* after_prefix(const char* text, const char* prefix) {
  for (; *prefix != '\0'; ++prefix, ++text) {
    if (*text != *prefix) return nullptr;
  }
  return text;
}

LoadedObject::LoadedObject(const link_map& map)
    : base_(map.l_addr),
      symbols_(table<Symbol>(map, DT_SYMTAB)),
      names_(table<char>(map, DT_STRTAB)),
      versions_(table<ElfW(Half)>(map, DT_VERSYM)),
      calls_(table<const ElfW(Rela)>(map, DT_JMPREL), entry_of(map, DT_PLTRELSZ) / sizeof(ElfW(Rela))) {
  const auto* header = table<const GnuHashHeader>(map, DT_GNU_HASH);
  if (header == nullptr) return;
  const auto* filter = reinterpret_cast<const ElfW(Addr)*>(header + 1);
  buckets_ = {reinterpret_cast<const std::uint32_t*>(filter + header->filter_words), header->buckets};
  hashes_ = buckets_.data() + buckets_.size() - header->first_symbol;
}

const link_map& LoadedObject::own_map() {
  Dl_info info{};
  void* map = nullptr;
  dladdr1(_DYNAMIC, &info, &map, RTLD_DL_LINKMAP);
  return *static_cast<const link_map*>(map);
}

void* LoadedObject::find(const char* name) const {
  ElfW(Addr) found = 0;
  for_each_version(name, [&](const Symbol& symbol) {
    if (!is_old_version(symbol) && ELF64_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC) found = address_of(symbol);
  });
  return reinterpret_cast<void*>(found);
}

void LoadedObject::bind_calls_to(const LoadedObject& library) const {
  const auto protect = reinterpret_cast<decltype(&mprotect)>(library.find("mprotect"));
  const auto page = static_cast<ElfW(Addr)>(reinterpret_cast<decltype(&getpagesize)>(library.find("getpagesize"))());
  const auto protect_relocations = [&](int protection) {
    for (const auto& segment : segments()) {
      if (segment.p_type != PT_GNU_RELRO) continue;
      const ElfW(Addr) first = segment.p_vaddr / page * page;
      const ElfW(Addr) end = (segment.p_vaddr + segment.p_memsz) / page * page;
      return protect(reinterpret_cast<void*>(base_ + first), end - first, protection) == 0;
    }
    return true;
  };
  if (!protect_relocations(PROT_READ | PROT_WRITE)) return;
  for (const auto& call : calls_) {
    const char* name = name_of(symbols_[ELF64_R_SYM(call.r_info)]);
    void* function = is_allocator(name) ? nullptr : library.find(name);
    if (function != nullptr) *reinterpret_cast<void**>(base_ + call.r_offset) = function;
  }
  protect_relocations(PROT_READ);
}

// A shared library's first segment starts with its headers, and holds its symbols.
std::span<const ElfW(Phdr)> LoadedObject::segments() const {
  const auto& header = *reinterpret_cast<const ElfW(Ehdr)*>(base_);
  return {reinterpret_cast<const ElfW(Phdr)*>(base_ + header.e_phoff), header.e_phnum};
}

bool LoadedObject::set_writable(bool writable) const {
  const auto symbols = reinterpret_cast<ElfW(Addr)>(symbols_) - base_;
  for (const auto& segment : segments()) {
    if (segment.p_type != PT_LOAD || segment.p_vaddr != 0 || symbols >= segment.p_memsz) continue;
    const int protection = PROT_READ | ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0) |
                           (writable || (segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0);
    return mprotect(reinterpret_cast<void*>(base_), segment.p_memsz, protection) == 0;
  }
  return false;
}

ElfW(Half) LoadedObject::version_of(const Symbol& symbol) const {
  return versions_ == nullptr ? VER_NDX_GLOBAL : versions_[&symbol - symbols_];
}

bool LoadedObject::defines(const Symbol& symbol, const char* name) const {
  const char* rest = after_prefix(name_of(symbol), name);
  return symbol.st_shndx != SHN_UNDEF && rest != nullptr && *rest == '\0';
}

std::uint32_t LoadedObject::first_candidate(const char* name) const {
  if (buckets_.empty()) return 0;
  std::uint32_t hash = 5381;
  for (; *name != '\0'; ++name) hash = hash * 33 + static_cast<unsigned char>(*name);
  return buckets_[hash % buckets_.size()];
}

std::uint32_t LoadedObject::next_candidate(std::uint32_t index) const {
  return (hashes_[index] & 1) != 0 ? 0 : index + 1;
}

}  // namespace lock2::preload
