// Names for a recording's locks and stacks.
#pragma once

#include <optional>
#include <span>

#include "tools/cli/shared/binary.hpp"
#include "tools/record/layout.hpp"

namespace lock2::cli {

struct Frame {
  SourceLine source;
  std::string module;  // The file's name without its directory, or empty.
  std::uint64_t address = 0;

  // The function, or else "module+0x1234".
  [[nodiscard]] std::string name() const;

  [[nodiscard]] bool is_lock2() const;

  // With the file and line, or else the module and offset.
  [[nodiscard]] std::string describe() const;
};

class Symbols {
 public:
  // `is_layer` picks further frames to leave out from the inner end of a stack.
  explicit Symbols(
      const record::Common& recording, bool (*is_layer)(const Frame&) = [](const Frame&) { return false; })
      : recording_(recording), is_layer_(is_layer) {}

  // Innermost first, from the program's own call: the layers of std::mutex and of lock2 are left out, and so is the
  // start-up code that ends every stack.
  std::vector<const Frame*> frames(record::Id stack);

  // The innermost frame that is not the program's own wrapper of a lock. Null if there is no stack.
  const Frame* call_site(record::Id stack);

  // Indented lines.
  std::string describe(record::Id stack, unsigned depth, unsigned indent);

  // A global's symbol. Any other lock is named by the call site of `stack`.
  std::string name_lock(record::Place lock, record::Id stack);

  // The same, but a lock on the heap is named by its address.
  std::string name_lock(record::Place lock);

  // "name", "name+0x28", or empty.
  std::string variable(record::Place place);

  // "module+0x1234", or the bare address.
  std::string locate(record::Place place);

  const std::string& module_name(record::Place place) { return module(place.module()).name; }

  // The functions that are inlined at one call, innermost first, and the one that contains them.
  const std::vector<Frame>& frames_at(record::Place call);

 private:
  struct Module {
    Binary& binary() { return opened ? *opened : opened.emplace(path); }

    std::string name;
    std::string path;
    std::optional<Binary> opened;
  };

  std::span<const record::Place> calls_after_start_up(record::Id stack);
  Module& module(record::Id id);

  const record::Common& recording_;
  bool (*is_layer_)(const Frame&);
  std::map<record::Id, Module> modules_;
  std::map<std::uint64_t, std::vector<Frame>> calls_;
};

}  // namespace lock2::cli
