// The symbols and debug information of one executable or library, through libdw.
#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace lock2::cli {

// A symbol numbers a lambda, as in "main::{lambda#2}::operator()". Debug information does not.
inline constexpr const char* kInlinedLambda = "{lambda}";

// Any part may be unknown, and is then empty or 0.
struct SourceLine {
  std::string function;  // Without its parameters and template arguments.
  std::string file;
  int line = 0;
};

class Binary {
 public:
  // A file that cannot be read has no symbols.
  explicit Binary(const std::string& path);

  // One for each inlined function, innermost first, and one for the function that contains them all.
  std::vector<SourceLine> lines_at(std::uint64_t address);

  // "name", "name+0x28", or empty.
  std::string variable_at(std::uint64_t address);

 private:
  struct Symbol {
    std::string name;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  class RangeIndex {
   public:
    void add(Dwarf_Die& entry);
    Dwarf_Die* find(Dwarf_Addr address);

   private:
    std::map<Dwarf_Addr, Dwarf_Die> by_start_;
  };

  Symbol symbol_at(std::uint64_t address);
  Dwarf_Die* function_at(Dwarf_Die& unit, Dwarf_Addr address);

  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_;
  Dwfl_Module* module_ = nullptr;
  Dwarf_Addr bias_ = 0;
  RangeIndex units_;  // libdw's own index needs .debug_aranges, which Clang leaves out.
  RangeIndex functions_;
  std::set<const void*> indexed_units_;
  std::map<const void*, std::string> inlined_names_;  // By declaration.
};

}  // namespace lock2::cli
