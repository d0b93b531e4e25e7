#include "tools/cli/shared/program.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <sstream>

#include "tools/cli/shared/descriptor.hpp"
#include "tools/cli/shared/failure.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

constexpr int kMaxInterpreters = 4;  // The kernel's limit on scripts that run scripts.

// Returns 0 or the error that exec would give.
int executable_error(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return errno;
  if (S_ISDIR(status.st_mode)) return EISDIR;
  return S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0 ? 0 : EACCES;
}

std::vector<std::string> candidates_for(const std::string& name) {
  if (name.empty() || name.find('/') != std::string::npos) return {name};
  const char* search_path = std::getenv("PATH");
  std::istringstream directories(std::string(search_path != nullptr ? search_path : "/bin:/usr/bin") + ":");
  std::vector<std::string> candidates;
  for (std::string directory; std::getline(directories, directory, ':');) {
    candidates.push_back((directory.empty() ? "." : directory) + "/" + name);
  }
  return candidates;
}

struct ElfHeader {
  unsigned word_size;
  unsigned machine;
  bool is_dynamic;
};

std::optional<ElfHeader> read_header(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(file.get(), ELF_C_READ, nullptr), elf_end);
  GElf_Ehdr header;
  if (gelf_getehdr(elf.get(), &header) == nullptr) return std::nullopt;
  ElfHeader binary{header.e_ident[EI_CLASS], header.e_machine, false};
  GElf_Phdr segment;
  for (int index = 0; gelf_getphdr(elf.get(), index, &segment) != nullptr; ++index) {
    binary.is_dynamic |= segment.p_type == PT_INTERP;
  }
  return binary;
}

// The program named on a script's first line, or nothing.
std::string interpreter_of(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::array<char, 256> start{};
  if (read(file.get(), start.data(), start.size() - 1) < 2 || start[0] != '#' || start[1] != '!') return "";
  std::string interpreter;
  std::istringstream(start.data() + 2) >> interpreter;
  return executable_error(interpreter) == 0 ? interpreter : "";
}

const char* obstacle_in(const std::string& path) {
  const std::optional<ElfHeader> binary = read_header(path);
  const std::optional<ElfHeader> self = read_header("/proc/self/exe");
  if (binary && self && (binary->word_size != self->word_size || binary->machine != self->machine)) {
    return "is built for another architecture";
  }
  if (binary && !binary->is_dynamic) return "is statically linked";

  // The loader ignores LD_PRELOAD only if the exec gains a privilege.
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return nullptr;
  if ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) return "is setuid";
  if ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) return "is setgid";
  if (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0) return "has file capabilities";
  return nullptr;
}

}  // namespace

std::optional<std::string> obstacle_to_preloading(std::string path) {
  for (int depth = 0; depth < kMaxInterpreters; ++depth) {
    const std::string interpreter = interpreter_of(path);
    if (!interpreter.empty()) path = interpreter;
  }
  const char* obstacle = obstacle_in(path);
  if (obstacle == nullptr) return std::nullopt;
  return format("%s %s, so it cannot be preloaded", printable(path).c_str(), obstacle);
}

std::optional<std::string> find_program(const std::string& name) {
  for (const std::string& candidate : candidates_for(name)) {
    if (executable_error(candidate) == 0) return candidate;
  }
  return std::nullopt;
}

Program::Program(CommandLine words) : path_(find_program(words.at(0)).value_or("")), words_(std::move(words)) {
  if (!path_.empty()) return;
  int error = ENOENT;
  for (const std::string& candidate : candidates_for(words_[0])) {
    const int candidate_error = executable_error(candidate);
    if (candidate_error != ENOENT && candidate_error != ENOTDIR) error = candidate_error;
  }
  fail_to_start(error);
}

void Program::require_preloadable() const {
  if (const std::optional<std::string> reason = obstacle()) throw Failure(*reason);
}

void Program::fail_to_start(int error) const {
  const bool lacks_interpreter = error == ENOENT && !path_.empty();
  throw Failure(format("cannot run %s: %s", printable(words_[0]).c_str(),
                       lacks_interpreter ? "its interpreter is missing" : std::strerror(error)),
                error == ENOENT ? kNotFound : kCannotExecute);
}

}  // namespace lock2::cli
