// The dynamic symbols of the loaded objects, read in place. dlsym would find other preloads' functions first, and it
// may call malloc, which may be what called us.
#pragma once

#include <link.h>

#include <array>
#include <cstdint>
#include <span>

namespace lock2::preload {

// What follows `prefix` in `text`, or null if it starts otherwise. Another library's strcmp may not be ready yet.
const char* after_prefix(const char* text, const char* prefix);

class LoadedObject {
 public:
  using Symbol = ElfW(Sym);
  using Relocation = ElfW(Rela);

  explicit LoadedObject(const link_map& map);

  // The object that this code is in.
  static const link_map& own_map();

  // The address of the default version of `name`. Null if there is none, or if it is chosen by the CPU.
  [[nodiscard]] void* find(const char* name) const;

  // The same, but null for data too.
  [[nodiscard]] void* find_function(const char* name) const;

  // Calls `visit` with each version of `name` that the object defines.
  template <class Visit>
  void for_each_version(const char* name, Visit visit) const {
    for (std::uint32_t index = first_candidate(name); index != 0; index = next_candidate(index)) {
      if (defines(symbols_[index], name)) visit(symbols_[index]);
    }
  }

  template <class Visit>
  void for_each_export(Visit visit) const {
    for (const std::uint32_t first : buckets_) {
      for (std::uint32_t index = first; index != 0; index = next_candidate(index)) visit(symbols_[index]);
    }
  }

  [[nodiscard]] const char* name_of(const Symbol& symbol) const { return names_ + symbol.st_name; }
  [[nodiscard]] ElfW(Addr) address_of(const Symbol& symbol) const { return base_ + symbol.st_value; }
  [[nodiscard]] bool is_versioned(const Symbol& symbol) const { return version_of(symbol) > VER_NDX_GLOBAL; }
  [[nodiscard]] bool is_old_version(const Symbol& symbol) const { return (version_of(symbol) & kOldVersion) != 0; }

  // The table up to its last export. The object must have one.
  [[nodiscard]] std::span<const Symbol> symbols() const;
  [[nodiscard]] const std::array<std::span<const Relocation>, 2>& relocations() const { return relocations_; }
  [[nodiscard]] const char* name_of(const Relocation& entry) const {
    return name_of(symbols_[ELF64_R_SYM(entry.r_info)]);
  }

  // Only within ElfEditor::edit_symbols.
  void move(Symbol& symbol, ElfW(Addr) address) const { symbol.st_value = address - base_; }

 private:
  static constexpr ElfW(Half) kOldVersion = 0x8000;

  [[nodiscard]] const Symbol* default_version(const char* name) const;
  [[nodiscard]] ElfW(Half) version_of(const Symbol& symbol) const;
  [[nodiscard]] bool defines(const Symbol& symbol, const char* name) const;
  [[nodiscard]] std::uint32_t first_candidate(const char* name) const;
  [[nodiscard]] std::uint32_t next_candidate(std::uint32_t index) const;

  ElfW(Addr) base_;
  Symbol* symbols_ = nullptr;
  const char* names_ = nullptr;
  const ElfW(Half) * versions_ = nullptr;
  std::array<std::span<const Relocation>, 2> relocations_;
  std::span<const std::uint32_t> buckets_;  // Empty if the object has no GNU hash table.
  const std::uint32_t* hashes_ = nullptr;   // Indexed by symbol. The low bit ends a bucket.
};

}  // namespace lock2::preload
