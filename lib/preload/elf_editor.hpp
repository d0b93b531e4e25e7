// Changes what the loader has bound in one object. Only the pages concerned are made writable, and they get back
// exactly the protection that they had. The process must have one thread.
#pragma once

#include "lib/preload/elf.hpp"

namespace lock2::preload {

class ElfEditor {
 public:
  using Address = ElfW(Addr);

  // It calls `libc` through its symbol table, since our own calls are among what gets changed.
  ElfEditor(const link_map& map, const LoadedObject& libc);

  // Replaces the addresses that the object imports: those of its PLT, of calls under -fno-plt, and of function
  // pointers. `choose` gets a name and its address, and returns the address to use. False if the kernel refuses.
  template <class Choose>
  [[nodiscard]] bool rebind(Choose choose) const {
    bool needed = false;
    for_each_import([&](const char* name, Address slot) { needed = needed || choose(name, slot) != slot; });
    return !needed || edit(read_only_imports(), [&] {
      for_each_import([&](const char* name, Address& slot) { slot = choose(name, slot); });
    });
  }

  // Calls `change`, which may use LoadedObject::move on the object's exports. False if the kernel refuses.
  template <class Change>
  [[nodiscard]] bool edit_symbols(Change change) const {
    return edit(symbol_pages(), change);
  }

 private:
  using Segment = ElfW(Phdr);

  struct Pages {
    Address begin;
    Address end;
    int protection;  // As the loader left them.
  };

  template <class Change>
  [[nodiscard]] bool edit(const Pages& pages, Change change) const {
    if (!protect(pages, /*writable=*/true)) return false;
    change();
    (void)protect(pages, /*writable=*/false);
    return true;
  }

  template <class Visit>
  void for_each_import(Visit visit) const {
    for (const auto& table : object_.relocations()) {
      for (const auto& entry : table) {
        if (is_import(entry)) visit(object_.name_of(entry), *reinterpret_cast<Address*>(base_ + entry.r_offset));
      }
    }
  }

  [[nodiscard]] bool protect(const Pages& pages, bool writable) const;
  [[nodiscard]] bool is_import(const LoadedObject::Relocation& entry) const;
  [[nodiscard]] Pages read_only_imports() const;
  [[nodiscard]] Pages symbol_pages() const;
  [[nodiscard]] int branch_protection() const;
  [[nodiscard]] ElfW(Word) flags_at(Address address) const;
  [[nodiscard]] Address page_of(Address address) const { return address / page_size_ * page_size_; }

  LoadedObject object_;
  const LoadedObject& libc_;
  Address base_;
  Address page_size_;
  std::span<const Segment> segments_;
};

}  // namespace lock2::preload
