#include "tools/cli/shared/symbols.hpp"

#include <algorithm>
#include <cctype>
#include <cinttypes>

#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

std::string base_name(std::string_view path) { return std::string(record::base_name(path)); }

std::string module_and_offset(const std::string& module, std::uint64_t address) {
  return format("%s%s%#" PRIx64, module.c_str(), module.empty() ? "" : "+", address);
}

// Brief debug information, as from -g1, has no scopes for the names of inlined functions.
bool is_in_standard_header(const Frame& frame) { return contains(frame.source.file, "/include/c++/"); }

bool is_locking_layer(const Frame& frame) {
  const std::string name = frame.name();
  const bool is_standard = is_in_standard_header(frame) || name.starts_with("std::") || name.starts_with("__gthread") ||
                           name.starts_with("__glibcxx");
  return frame.is_lock2() ||
         (is_standard && (contains(name, "lock") || contains(name, "mutex") || contains(name, "cond")));
}

// Includes the program's own wrappers, such as port::Mutex::Lock. Named after one, all locks would have the same name.
bool is_lock_wrapper(const Frame* frame) {
  std::string name = frame->name();
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return is_locking_layer(*frame) || contains(name, "mutex") || contains(name, "rwlock") || contains(name, "condvar") ||
         name.ends_with("::lock");
}

bool starts_a_thread(const Frame& frame) {
  const std::string name = frame.name();
  return is_in_standard_header(frame) &&
         (contains(name, "invoke") || contains(name, "operator") || contains(name, "_M_run"));
}

}  // namespace

std::string Frame::name() const {
  return source.function.empty() ? module_and_offset(module, address) : source.function;
}

bool Frame::is_lock2() const {
  return source.function.starts_with("lock2::") || source.function.starts_with("lock2_") ||
         module.starts_with("liblock2");
}

std::string Frame::describe() const {
  if (source.line != 0)
    return printable(format("%s at %s:%d", name().c_str(), base_name(source.file).c_str(), source.line));
  return printable(source.function.empty() ? name() : name() + " at " + module_and_offset(module, address));
}

std::vector<const Frame*> Symbols::frames(record::Id stack) {
  std::vector<const Frame*> result;
  for (const record::Place call : calls_after_start_up(stack)) {
    const std::vector<Frame>& inlined = frames_at(call);
    if (result.empty() && inlined.back().is_lock2()) continue;
    if (inlined.back().module.starts_with("libc.so")) {
      result.push_back(&inlined.back());  // What libc has inlined is of no use to the program's author.
      continue;
    }
    for (const Frame& frame : inlined) {
      if (!result.empty() || !(is_locking_layer(frame) || is_layer_(frame))) result.push_back(&frame);
    }
  }
  while (result.size() > 1 && starts_a_thread(*result.back())) result.pop_back();
  return result;
}

const Frame* Symbols::call_site(record::Id stack) {
  const std::vector<const Frame*> calls = frames(stack);
  const auto site = std::find_if_not(calls.begin(), calls.end(), is_lock_wrapper);
  if (site != calls.end()) return *site;
  return calls.empty() ? nullptr : calls[0];
}

std::string Symbols::describe(record::Id stack, unsigned depth, unsigned indent) {
  const std::vector<const Frame*> shown = frames(stack);
  const std::string margin(indent, ' ');
  std::string text = shown.empty() ? margin + "(no stack)\n" : "";
  for (std::size_t index = 0; index < shown.size() && index < depth; ++index) {
    text += margin + shown[index]->describe() + "\n";
  }
  return text;
}

std::string Symbols::variable(record::Place place) {
  return module(place.module()).binary().variable_at(place.address());
}

std::string Symbols::locate(record::Place place) {
  return printable(module_and_offset(module_name(place), place.address()));
}

std::string Symbols::name_lock(record::Place lock) {
  return lock.module() != 0 ? name_lock(lock, 0) : "the lock at " + locate(lock);
}

std::string Symbols::name_lock(record::Place lock, record::Id stack) {
  const std::string name = variable(lock);
  if (!name.empty()) return printable(name);
  const Frame* site = call_site(stack);
  const std::string place = lock.module() != 0 ? locate(lock) : "lock";
  return site == nullptr ? place : place + " taken in " + site->describe();
}

// It goes by modules and not by names, because reading libc's debug information can take longer than the program.
std::span<const record::Place> Symbols::calls_after_start_up(record::Id stack) {
  const record::Stack* found = recording_.stacks.find(stack);
  if (found == nullptr) return {};
  const auto is_runtime = [&](std::size_t index) {
    const std::string& name = module(found->calls[index].module()).name;
    return name.starts_with("libc.so") || name.starts_with("libstdc++.so");
  };
  std::size_t depth = std::min(found->depth, record::kMaxFrames);
  const bool ends_in_start = depth > 3 && is_runtime(depth - 2) && is_runtime(depth - 3);
  if (ends_in_start) --depth;
  while (depth > 1 && is_runtime(depth - 1)) --depth;
  return {found->calls.data(), depth};
}

Symbols::Module& Symbols::module(record::Id id) {
  if (const auto known = modules_.find(id); known != modules_.end()) return known->second;
  const record::Module* recorded = recording_.modules.find(id);
  const std::string path(recorded != nullptr ? recorded->path.view() : "");
  // A file that has been rebuilt since would give wrong names.
  const bool unchanged =
      recorded != nullptr && recorded->modified != 0 && record::modification_time(path.c_str()) == recorded->modified;
  return modules_.emplace(id, Module{base_name(path), unchanged ? path : "", {}}).first->second;
}

const std::vector<Frame>& Symbols::frames_at(record::Place call) {
  const auto [entry, is_new] = calls_.try_emplace(call.bits);
  if (!is_new) return entry->second;
  Module& home = module(call.module());
  for (SourceLine& line : home.binary().lines_at(call.address())) {
    entry->second.push_back({std::move(line), home.name, call.address()});
  }
  return entry->second;
}

}  // namespace lock2::cli
