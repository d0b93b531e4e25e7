#include "tools/cli/shared/environment.hpp"

#include <unistd.h>

#include <filesystem>

#include "tools/cli/shared/failure.hpp"
#include "tools/record/census.hpp"

namespace lock2::cli {
namespace {

namespace fs = std::filesystem;

// Every place is relative to the command, so that a build tree or an installation can be moved.
fs::path find_library(const std::string& name) {
  const fs::path here = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path libdir = here / fs::path(LOCK2_LIBDIR).lexically_relative(LOCK2_BINDIR);
  for (const fs::path& directory : {here, here / "../lib/preload", libdir, libdir / "lock2"}) {
    if (fs::exists(directory / name)) return (directory / name).lexically_normal();
  }
  throw Failure("cannot find " + name + " in " + libdir.lexically_normal().string());
}

std::string join(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : ":") + second;
}

}  // namespace

Environment::Environment() {
  for (char** entry = environ; *entry != nullptr; ++entry) entries_.emplace_back(*entry);
  std::string kept;
  record::for_each_preload(get("LD_PRELOAD"), [&](std::string_view library) {
    if (!record::is_preload(library)) kept = join(kept, std::string(library));
  });
  set("LD_PRELOAD", kept);
}

Environment& Environment::preload(const std::string& library) {
  const std::string path = find_library(library);
  if (path.find_first_of(":;") != std::string::npos) {
    throw Failure("cannot preload " + path + ": the loader takes no path with a colon or a semicolon");
  }
  // LD_PRELOAD is split at spaces too, but the search path is not.
  const bool has_space = path.find(' ') != std::string::npos;
  if (has_space) set("LD_LIBRARY_PATH", join(fs::path(path).parent_path(), get("LD_LIBRARY_PATH")));
  return set("LD_PRELOAD", join(get("LD_PRELOAD"), has_space ? library : path));
}

Environment& Environment::set(const std::string& name, const std::string& value) {
  std::erase_if(entries_, [&](const std::string& entry) { return entry.starts_with(name + "="); });
  if (!value.empty()) entries_.push_back(name + "=" + value);
  return *this;
}

std::string Environment::get(const std::string& name) const {
  for (const std::string& entry : entries_) {
    if (entry.starts_with(name + "=")) return entry.substr(name.size() + 1);
  }
  return "";
}

}  // namespace lock2::cli
