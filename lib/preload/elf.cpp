#include "lib/preload/elf.hpp"

#include <dlfcn.h>

#include <algorithm>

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

std::span<const ElfW(Rela)> relocation_table(const link_map& map, ElfW(Sxword) start, ElfW(Sxword) bytes) {
  return {table<const ElfW(Rela)>(map, start), entry_of(map, bytes) / sizeof(ElfW(Rela))};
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
      relocations_{relocation_table(map, DT_JMPREL, DT_PLTRELSZ), relocation_table(map, DT_RELA, DT_RELASZ)} {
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
  const Symbol* symbol = default_version(name);
  return symbol == nullptr ? nullptr : reinterpret_cast<void*>(address_of(*symbol));
}

void* LoadedObject::find_function(const char* name) const {
  const Symbol* symbol = default_version(name);
  return symbol != nullptr && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ? find(name) : nullptr;
}

std::span<const LoadedObject::Symbol> LoadedObject::symbols() const {
  std::uint32_t last = *std::ranges::max_element(buckets_);
  while (next_candidate(last) != 0) ++last;
  return {symbols_, last + 1};
}

const LoadedObject::Symbol* LoadedObject::default_version(const char* name) const {
  const Symbol* found = nullptr;
  for_each_version(name, [&](const Symbol& symbol) {
    if (!is_old_version(symbol) && ELF64_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC) found = &symbol;
  });
  return found;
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
