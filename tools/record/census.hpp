// The start of every recording: how a process finds it, and which programs did.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "tools/record/table.hpp"

namespace lock2::record {

// Its value is "ID:KEY", the System V segment and Census::key, or one of the two words below. Such a segment needs no
// descriptor, file system or /proc, is not subject to `ulimit -f`, and goes when its last user does.
inline constexpr const char* kAddressVariable = "LOCK2_RECORDING";
inline constexpr const char* kAttachable = "attachable";  // Each program makes an idle recording of its own.
inline constexpr const char* kNoRecording = "none";

// A recorded process marks itself by catching this signal, which glibc keeps for cancellation and lets no program
// touch. A fork keeps the mark and an exec clears it, and /proc shows it even after the process has ended.
inline constexpr int kMarkSignal = 32;

inline constexpr const char* kPreloadLibrary = "liblock2_preload.so";
inline constexpr const char* kCompareLibrary = "liblock2_compare.so";
inline constexpr const char* kProfileLibrary = "liblock2_profile.so";
inline constexpr const char* kCheckLibrary = "liblock2_check.so";

constexpr std::string_view base_name(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

// Whether it is one of the four libraries above. A process may load only one of them.
constexpr bool is_preload(std::string_view path) {
  const std::string_view name = base_name(path);
  return name == kPreloadLibrary || name == kCompareLibrary || name == kProfileLibrary || name == kCheckLibrary;
}

// Calls `visit` with each library in a value of LD_PRELOAD.
template <class Visit>
void for_each_preload(std::string_view list, Visit visit) {
  while (!list.empty()) {
    const std::size_t length = std::min(list.find_first_of(": "), list.size());
    if (length != 0) visit(std::string_view(list.data(), length));
    list.remove_prefix(std::min(length + 1, list.size()));
  }
}

struct Path {
  std::array<char, 1024> letters;

  // From the current directory, unless `name` starts with a slash.
  static Path absolute(const char* name) {
    Path path{};
    char* const text = path.letters.data();
    const std::size_t room = path.letters.size() - 1;
    if (name[0] != '/' && getcwd(text, room) != nullptr) text[std::strlen(text)] = '/';
    std::strncat(text, name, room - std::strlen(text));
    return path;
  }

  [[nodiscard]] std::string_view view() const { return {letters.data(), strnlen(letters.data(), letters.size())}; }
};

struct alignas(8) ThreadId {
  std::int32_t pid;
  std::int32_t tid;

  [[nodiscard]] bool is_alive() const { return tgkill(pid, tid, 0) == 0 || errno != ESRCH; }
};

// The programs of one name. Whoever executes one counts it as started, and its library counts it as arrived, so a
// program that the loader gave no library shows as the difference.
struct Launch {
  enum Obstacle : std::uint8_t {
    kUnknown,
    kSwitchedOff,
    kOtherRecording,
    kUnreadableLibrary,
    kClearedEnvironment,
    kStray
  };

  Path path;  // The latest.
  std::atomic<std::int64_t> started;
  std::atomic<std::int64_t> arrived;
  std::atomic<Obstacle> obstacle;
};

struct Census {
  static constexpr std::uint64_t kMagic = 0x6c32'6365'6e73'0002;

  // Null if the table is full.
  Launch* launch_of(std::string_view path) {
    const Id id = launches.intern(mix_text(kMagic, base_name(path)), [](Launch& /*launch*/) {});
    if (id == 0) lost_launches.fetch_add(1);
    return id != 0 ? &launches[id] : nullptr;
  }

  // Counts a program as started. A name with no slash is kept as it is, since it will be looked up in PATH.
  Launch* announce(const char* path) {
    Launch* launch = launch_of(path);
    if (launch == nullptr) return nullptr;
    Path known{};
    std::strncat(known.letters.data(), path, known.letters.size() - 1);
    launch->path = std::strchr(path, '/') != nullptr ? Path::absolute(path) : known;
    launch->started.fetch_add(1);
    return launch;
  }

  [[nodiscard]] bool has_reader() const {
    const std::int32_t pid = reader.load();
    return pid > 0 && ThreadId{pid, pid}.is_alive();
  }

  std::uint64_t magic;               // Tells the kind and version of the whole recording.
  std::uint64_t key;                 // Random, since another segment can come to have the same id.
  std::atomic<std::int32_t> reader;  // The pid of the command that is reading it, or 0.
  std::atomic<bool> closed;          // The command that started the program has made its report.
  std::atomic<bool> has_threads;     // Some process has started a thread.
  std::atomic<std::uint32_t> processes;
  std::atomic<uid_t> applicant;  // A user that a process has become, and that the command is to let in. Not root.
  std::atomic<std::uint64_t> lost_launches;
  Table<Launch, 13> launches;
};

}  // namespace lock2::record
