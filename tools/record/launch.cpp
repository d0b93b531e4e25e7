// Follows the program into the programs that it starts. Each is announced, so that the command can name
// one that never reports. Each also gets back the two variables that bring it into the recording, whatever environment
// it was given.
//
// All this may run in a child of vfork, so it uses only the stack and the recording.
#include "tools/record/launch.hpp"

#include <alloca.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "platform/posix/posix.hpp"
#include "tools/record/next.hpp"
#include "tools/record/session.hpp"

namespace lock2::record {
namespace {

using Words = char* const*;
using Spawn = int(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*, Words, Words);

LOCK2_NEXT(execve, int(const char*, Words, Words))
LOCK2_NEXT(execvpe, int(const char*, Words, Words))
LOCK2_NEXT(execveat, int(int, const char*, Words, Words, int))
LOCK2_NEXT(fexecve, int(int, Words, Words))
LOCK2_NEXT(posix_spawn, Spawn)
LOCK2_NEXT(posix_spawnp, Spawn)
LOCK2_NEXT(syscall, long(long, long, long, long, long, long, long))
LOCK2_NEXT(system, int(const char*))
LOCK2_NEXT(popen, FILE*(const char*, const char*))
LOCK2_NEXT(pthread_create, int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*))

constexpr const char* kPreloadVariable = "LD_PRELOAD";

const char* own_path() {
  dl_find_object object;
  return _dl_find_object(_DYNAMIC, &object) == 0 ? object.dlfo_link_map->l_name : "";
}

// Null if `entry` sets another variable.
const char* value_in(const char* entry, const char* name) {
  const std::size_t length = std::strlen(name);
  return std::strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : nullptr;
}

char* append(char* end, std::string_view text) { return std::copy(text.begin(), text.end(), end); }

// What an environment would do for a new program.
struct Inheritance {
  explicit Inheritance(Words environment) {
    for (; environment != nullptr && environment[size] != nullptr; ++size) {
      if (const char* value = value_in(environment[size], kPreloadVariable)) preloads = value;
      if (const char* value = value_in(environment[size], kAddressVariable)) address = value;
    }
    for_each_preload(preloads, [&](std::string_view library) {
      if (is_preload(library)) (base_name(library) == base_name(own_path()) ? has_ours : has_rival) = true;
    });
  }

  [[nodiscard]] bool is_intact() const { return has_ours && !has_rival && address == Session::address(); }

  // Whether an inner profile, check or compare records the program. Our library replaces that of an inner run.
  [[nodiscard]] bool is_taken() const {
    return !address.empty() && address != Session::address() && address != kAttachable;
  }

  std::size_t size = 0;
  std::string_view preloads;
  std::string_view address;
  bool has_ours = false;
  bool has_rival = false;
};

// Whether the next program will be refused the recording. It compares users, because setpriv keeps root's capabilities
// until the exec, so a trial attach would succeed.
bool will_be_refused() {
  shmid_ds status{};
  const uid_t user = geteuid();
  if (user == 0) return false;
  if (shmctl(Session::segment(), IPC_STAT, &status) != 0) return errno == EACCES;
  return status.shm_perm.uid != user && status.shm_perm.cuid != user;
}

// A process that has changed its user still has the recording, but the program that it starts must attach anew.
void apply_for_access(Census& census) {
  constexpr int kPatience = 10'000;
  for (int pause = 0; pause < kPatience && will_be_refused(); ++pause) {
    census.applicant = geteuid();
    if (!Session::wait_for_command()) return;
  }
}

// Counts a program as started before the exec, which does not return if it succeeds. A failure takes that back.
class Announcement {
 public:
  Announcement(Census& census, const char* path, Launch::Obstacle obstacle) {
    const platform::KeepErrno keep_errno;
    launch_ = census.announce(path);
    if (obstacle == Launch::kUnknown && access(own_path(), R_OK) != 0) obstacle = Launch::kUnreadableLibrary;
    if (obstacle == Launch::kUnknown) apply_for_access(census);
    Launch::Obstacle unknown = Launch::kUnknown;
    if (launch_ != nullptr) launch_->obstacle.compare_exchange_strong(unknown, obstacle);
  }

  void withdraw_if(bool failed) const {
    if (failed && launch_ != nullptr) launch_->started.fetch_sub(1);
  }

 private:
  Launch* launch_ = nullptr;
};

Census* open_census() {
  Census* census = Session::census();
  return census != nullptr && !census->closed ? census : nullptr;
}

template <class Start>
int start_with_our_variables(Words environment, const Inheritance& given, Start start) {
  const std::string_view own = own_path();
  auto* const preloads = static_cast<char*>(alloca(given.preloads.size() + own.size() + 32));
  char* end = append(append(preloads, kPreloadVariable), "=");
  for_each_preload(given.preloads, [&](std::string_view library) {
    if (!is_preload(library)) end = append(append(end, library), ":");
  });
  // LD_PRELOAD is split at spaces, so the command has put such a directory in LD_LIBRARY_PATH.
  *append(end, own.find(' ') == std::string_view::npos ? own : base_name(own)) = '\0';
  std::array<char, 96> address{};
  append(append(append(address.data(), kAddressVariable), "="), Session::address());

  auto** const entries = static_cast<char**>(alloca((given.size + 3) * sizeof(char*)));
  char** last = std::copy_if(environment, environment + given.size, entries, [](const char* entry) {
    return value_in(entry, kPreloadVariable) == nullptr && value_in(entry, kAddressVariable) == nullptr;
  });
  for (char* entry : {preloads, address.data(), static_cast<char*>(nullptr)}) *last++ = entry;
  return start(entries);
}

// `start` takes an environment, and returns non-zero if it fails.
template <class Start>
int follow(const char* path, Words environment, Start start) {
  Census* census = open_census();
  if (census == nullptr || path == nullptr) return start(environment);
  const Inheritance given(environment);
  const Announcement announcement(*census, path, given.is_taken() ? Launch::kOtherRecording : Launch::kUnknown);
  const int result =
      given.is_intact() || given.is_taken() ? start(environment) : start_with_our_variables(environment, given, start);
  announcement.withdraw_if(result != 0);
  return result;
}

// The kernel names a program that is executed through a descriptor by that number.
template <class Start>
int follow_descriptor(int file, Words environment, Start start) {
  std::array<char, 32> path{};
  std::snprintf(path.data(), path.size(), "/dev/fd/%d", file);
  return follow(path.data(), environment, start);
}

// libc starts the shell with `environ`. Other threads may be reading that, so our variables cannot be put back in it.
template <class Result, class Start>
Result follow_shell(Result failure, Start start) {
  Census* census = open_census();
  if (census == nullptr) return start();
  const Announcement announcement(*census, "/bin/sh",
                                  Inheritance(environ).is_intact() ? Launch::kUnknown : Launch::kClearedEnvironment);
  const Result result = start();
  announcement.withdraw_if(result == failure);
  return result;
}

// execvp hands a script with no "#!" to the shell, which has then arrived under its own name and not the script's.
[[gnu::constructor]] void arrive_as_script(int count, char** words) {
  Census* census = open_census();
  const auto* name = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  if (census == nullptr || count < 2 || words[1][0] == '-' || name == nullptr || std::strcmp(name, "/bin/sh") != 0)
    return;
  Launch* script = census->launch_of(words[1]);
  Launch* shell = census->launch_of(name);
  if (script == nullptr || shell == nullptr || script->arrived >= script->started) return;
  script->arrived.fetch_add(1);
  shell->arrived.fetch_sub(1);
}

// Calls `start` with the words of an execl call, and with the environment after them if there is one.
int with_listed_words(const char* path, const char* first, va_list rest, bool has_environment,
                      int (*start)(const char*, Words, Words)) {
  va_list counted;
  va_copy(counted, rest);
  std::size_t count = 1;
  for (const char* word = first; word != nullptr; word = va_arg(counted, const char*)) ++count;
  va_end(counted);
  auto** const words = static_cast<char**>(alloca(count * sizeof(char*)));
  words[0] = const_cast<char*>(first);
  for (std::size_t index = 1; index < count; ++index) words[index] = va_arg(rest, char*);
  return start(path, words, has_environment ? va_arg(rest, Words) : environ);
}

[[gnu::noinline]] long execute_by_number(long number, long first, long second, long third, long fourth, long fifth) {
  const auto text = [](long argument) { return reinterpret_cast<const char*>(argument); };
  const auto words = [](long argument) { return reinterpret_cast<Words>(argument); };
  if (number == SYS_execve) return execve(text(first), words(second), words(third));
  return execveat(static_cast<int>(first), text(second), words(third), words(fourth), static_cast<int>(fifth));
}

}  // namespace
}  // namespace lock2::record

using namespace lock2::record;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

LOCK2_RECORDER_EXPORT int execve(const char* path, Words words, Words environment) noexcept {
  return follow(path, environment, [=](Words mended) { return next_execve(path, words, mended); });
}

LOCK2_RECORDER_EXPORT int execvpe(const char* name, Words words, Words environment) noexcept {
  return follow(name, environment, [=](Words mended) { return next_execvpe(name, words, mended); });
}

LOCK2_RECORDER_EXPORT int execv(const char* path, Words words) noexcept { return execve(path, words, environ); }

LOCK2_RECORDER_EXPORT int execvp(const char* name, Words words) noexcept { return execvpe(name, words, environ); }

#define LOCK2_LISTED_EXEC(name, has_environment, start)                                 \
  LOCK2_RECORDER_EXPORT int name(const char* path, const char* first, ...) noexcept {   \
    va_list rest;                                                                       \
    va_start(rest, first);                                                              \
    const int result = with_listed_words(path, first, rest, has_environment, &(start)); \
    va_end(rest);                                                                       \
    return result;                                                                      \
  }
LOCK2_LISTED_EXEC(execl, false, execve)
LOCK2_LISTED_EXEC(execle, true, execve)
LOCK2_LISTED_EXEC(execlp, false, execvpe)

LOCK2_RECORDER_EXPORT int fexecve(int file, Words words, Words environment) noexcept {
  return follow_descriptor(file, environment, [=](Words mended) { return next_fexecve(file, words, mended); });
}

LOCK2_RECORDER_EXPORT int execveat(int file, const char* path, Words words, Words environment, int flags) noexcept {
  const auto start = [=](Words mended) { return next_execveat(file, path, words, mended, flags); };
  return path[0] == '\0' ? follow_descriptor(file, environment, start) : follow(path, environment, start);
}

[[gnu::weak]] long lock2::record::pass_on_syscall(long number, long first, long second, long third, long fourth,
                                                  long fifth, long sixth) {
  return next_syscall(number, first, second, third, fourth, fifth, sixth);
}

// libc's is declared as variadic, but also just passes on six arguments.
LOCK2_RECORDER_EXPORT long watched_syscall(long, long, long, long, long, long, long) asm("syscall");
long watched_syscall(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
  const long path = number == SYS_execve ? first : second;
  if ((number == SYS_execve || number == SYS_execveat) && path != 0)
    return execute_by_number(number, first, second, third, fourth, fifth);
  return pass_on_syscall(number, first, second, third, fourth, fifth, sixth);
}

LOCK2_RECORDER_EXPORT int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
                                      const posix_spawnattr_t* attributes, Words words, Words environment) {
  return follow(path, environment,
                [=](Words mended) { return next_posix_spawn(pid, path, actions, attributes, words, mended); });
}

LOCK2_RECORDER_EXPORT int posix_spawnp(pid_t* pid, const char* name, const posix_spawn_file_actions_t* actions,
                                       const posix_spawnattr_t* attributes, Words words, Words environment) {
  return follow(name, environment,
                [=](Words mended) { return next_posix_spawnp(pid, name, actions, attributes, words, mended); });
}

LOCK2_RECORDER_EXPORT int system(const char* command) {
  return follow_shell(-1, [=] { return next_system(command); });
}

LOCK2_RECORDER_EXPORT FILE* popen(const char* command, const char* mode) {
  return follow_shell<FILE*>(nullptr, [=] { return next_popen(command, mode); });
}

// The command needs to know of threads: if no recorded process has any, the program of interest may be one it missed.
LOCK2_RECORDER_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*),
                                         void* argument) noexcept {
  Census* census = Session::census();
  if (census != nullptr && !census->has_threads) census->has_threads = true;
  return next_pthread_create(thread, attributes, function, argument);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
