#include "tools/cli/shared/binary.hpp"

#include <dwarf.h>

#include <algorithm>
#include <cinttypes>
#include <optional>

#include "lib/preload/layout.hpp"
#include "tools/cli/shared/demangle.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

constexpr Dwfl_Callbacks kCallbacks = {dwfl_build_id_find_elf, dwfl_standard_find_debuginfo,
                                       dwfl_offline_section_address, nullptr};

std::string or_empty(const char* text) { return text != nullptr ? text : ""; }

// The entry that lies where the source declares it. Inlined calls and definitions only refer to that one.
Dwarf_Die declaration_of(Dwarf_Die entry) {
  Dwarf_Attribute link;
  for (const unsigned kind : {DW_AT_abstract_origin, DW_AT_abstract_origin, DW_AT_specification}) {
    Dwarf_Die target;
    if (dwarf_formref_die(dwarf_attr(&entry, kind, &link), &target) != nullptr) entry = target;
  }
  return entry;
}

// The namespace, class or function that directly contains an entry. Entries have no link to it, but they are stored
// in order, each before its children.
std::optional<Dwarf_Die> scope_of(Dwarf_Die& entry) {
  std::optional<Dwarf_Die> scope;
  Dwarf_Die parent;
  Dwarf_Die child;
  if (dwarf_diecu(&entry, &parent, nullptr, nullptr) == nullptr) return std::nullopt;
  while (dwarf_child(&parent, &child) == 0) {
    for (Dwarf_Die next; dwarf_siblingof(&child, &next) == 0 && next.addr <= entry.addr;) child = next;
    if (child.addr == entry.addr) return scope;
    parent = child;
    if (dwarf_tag(&parent) != DW_TAG_lexical_block) scope = parent;
  }
  return std::nullopt;
}

// A name stays mangled if the compiler is newer than the demangler.
bool is_mangled(const std::string& name) { return name.starts_with("_Z"); }

// As its symbol would have it. The compiler gives no symbol's name to an inlined function that is static, a lambda or
// in an unnamed namespace, so that is put together from the scopes around it.
std::string name_of(Dwarf_Die entry) {
  Dwarf_Attribute attribute;
  const int tag = dwarf_tag(&entry);
  const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
  const char* mangled = dwarf_formstring(dwarf_attr_integrate(&entry, DW_AT_linkage_name, &attribute));
  if (is_function && mangled != nullptr) {
    if (std::string name = function_name(mangled); !is_mangled(name)) return name;
  }

  std::string name = short_name(or_empty(dwarf_diename(&entry)));
  if (name.empty() && tag != DW_TAG_namespace && !is_function) name = kInlinedLambda;
  Dwarf_Die declaration = declaration_of(entry);
  std::optional<Dwarf_Die> scope = scope_of(declaration);
  if (!scope) return name;
  const bool is_extern_c = mangled == nullptr && dwarf_tag(&*scope) == DW_TAG_namespace &&
                           dwarf_hasattr_integrate(&entry, DW_AT_external) != 0;
  const std::string outer = is_extern_c ? "" : name_of(*scope);
  return outer + (outer.empty() || name.empty() ? "" : "::") + name;
}

Dwarf_Word number_in(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &value);
  return value;
}

// The inlined calls in `scope` that cover the address, innermost first.
std::vector<Dwarf_Die> inlined_calls(Dwarf_Die& scope, Dwarf_Addr address) {
  Dwarf_Die child;
  for (int end = dwarf_child(&scope, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    if (dwarf_haspc(&child, address) != 1) continue;
    std::vector<Dwarf_Die> calls = inlined_calls(child, address);
    if (dwarf_tag(&child) == DW_TAG_inlined_subroutine) calls.push_back(child);
    return calls;
  }
  return {};
}

}  // namespace

void Binary::RangeIndex::add(Dwarf_Die& entry) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;) {
    if (start < end) by_start_.emplace(start, entry);
  }
}

Dwarf_Die* Binary::RangeIndex::find(Dwarf_Addr address) {
  const auto after = by_start_.upper_bound(address);
  if (after == by_start_.begin()) return nullptr;
  Dwarf_Die* entry = &std::prev(after)->second;
  return dwarf_haspc(entry, address) == 1 ? entry : nullptr;
}

Binary::Binary(const std::string& path) : session_(dwfl_begin(&kCallbacks), dwfl_end) {
  module_ = dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), -1, 0, true);
  dwfl_report_end(session_.get(), nullptr, nullptr);
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module_, unit, &bias_)) != nullptr;) units_.add(*unit);
}

std::vector<SourceLine> Binary::lines_at(std::uint64_t address) {
  std::string symbol = function_name(symbol_at(address).name);
  address -= bias_;
  Dwarf_Die* unit = units_.find(address);
  if (unit == nullptr) return {{symbol, "", 0}};

  Dwarf_Line* line = dwarf_getsrc_die(unit, address);
  std::vector<SourceLine> lines = {{symbol, or_empty(dwarf_linesrc(line, nullptr, nullptr)), 0}};
  dwarf_lineno(line, &lines[0].line);
  Dwarf_Die* function = function_at(*unit, address);
  Dwarf_Files* files = nullptr;
  if (function == nullptr || dwarf_getsrcfiles(unit, &files, nullptr) != 0) return lines;
  if (is_mangled(symbol)) lines[0].function = symbol = name_of(*function);
  for (Dwarf_Die& call : inlined_calls(*function, address)) {
    const auto [name, is_new] = inlined_names_.try_emplace(declaration_of(call).addr);
    if (is_new) name->second = name_of(call);
    lines.back().function = name->second;
    lines.push_back({symbol, or_empty(dwarf_filesrc(files, number_in(call, DW_AT_call_file), nullptr, nullptr)),
                     static_cast<int>(number_in(call, DW_AT_call_line))});
  }
  return lines;
}

std::string Binary::variable_at(std::uint64_t address) {
  const Symbol symbol = symbol_at(address);
  const std::string name = demangled(symbol.name);
  // A profile knows a pthread mutex by the address of the lock2 mutex inside it.
  const bool is_core = symbol.size == sizeof(pthread_mutex_t) && symbol.offset == offsetof(preload::Mutex, core);
  return symbol.offset == 0 || is_core ? name : format("%s+%#" PRIx64, name.c_str(), symbol.offset);
}

Binary::Symbol Binary::symbol_at(std::uint64_t address) {
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* name = dwfl_module_addrinfo(module_, address, &offset, &symbol, nullptr, nullptr, nullptr);
  // In a stripped file the nearest symbol is often a mere label, such as __bss_start.
  return name != nullptr && offset < symbol.st_size ? Symbol{name, offset, symbol.st_size} : Symbol{};
}

Dwarf_Die* Binary::function_at(Dwarf_Die& unit, Dwarf_Addr address) {
  const auto add = [](Dwarf_Die* function, void* index) -> int {
    static_cast<RangeIndex*>(index)->add(*function);
    return DWARF_CB_OK;
  };
  if (indexed_units_.insert(unit.addr).second) dwarf_getfuncs(&unit, add, &functions_, 0);
  return functions_.find(address);
}

}  // namespace lock2::cli
