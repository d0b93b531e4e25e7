#include "tools/cli/shared/live_process.hpp"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <chrono>
#include <filesystem>
#include <thread>

#include "tools/cli/shared/processes.hpp"
#include "tools/cli/shared/text.hpp"

namespace lock2::cli {
namespace {

// The unwind tables are in the files themselves, and a stopped thread must not wait for a download.
int find_no_debuginfo(Dwfl_Module* /*module*/, void** /*user*/, const char* /*name*/, Dwarf_Addr /*base*/,
                      const char* /*file*/, const char* /*link*/, GElf_Word /*checksum*/, char** /*path*/) {
  return -1;
}

// A process in a container has files of its own under the same names as this command's.
std::string reachable_path(pid_t process, const std::string& path) {
  const std::string theirs = format("/proc/%d/root%s", living_thread(process), path.c_str());
  std::error_code error;
  const bool differs =
      std::filesystem::is_regular_file(theirs, error) && !std::filesystem::equivalent(theirs, path, error);
  return differs ? theirs : path;
}

// A module's `user` points to the id of its process.
int find_elf(Dwfl_Module* module, void** user, const char* name, Dwarf_Addr base, char** path, Elf** elf) {
  return dwfl_linux_proc_find_elf(module, user, reachable_path(*static_cast<pid_t*>(*user), name).c_str(), base, path,
                                  elf);
}

constexpr Dwfl_Callbacks kCallbacks = {find_elf, find_no_debuginfo, nullptr, nullptr};

// Returns the signal that the thread has to be given back, or 0. Nothing if it has ended, or does not stop. It takes
// no exit status, which may be the program's.
std::optional<int> await_stop(pid_t thread) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  siginfo_t info{};
  while (waitid(P_PID, static_cast<id_t>(thread), &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
         info.si_pid == 0 && std::chrono::steady_clock::now() < limit) {
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
  if (info.si_pid == 0 || info.si_code != CLD_TRAPPED) return std::nullopt;
  return info.si_status >> 8 == PTRACE_EVENT_STOP ? 0 : info.si_status;
}

}  // namespace

LiveProcess::LiveProcess(pid_t pid, record::Common& tables)
    : pid_(pid),
      tables_(tables),
      memory_(open(format("/proc/%d/mem", living_thread(pid)).c_str(), O_RDONLY | O_CLOEXEC)),
      error_(memory_.is_open() ? 0 : errno),
      session_(dwfl_begin(&kCallbacks), dwfl_end) {
  dwfl_linux_proc_report(session_.get(), living_thread(pid));
  dwfl_report_end(session_.get(), nullptr, nullptr);
  const auto add = [](Dwfl_Module* module, void** user, const char* /*name*/, Dwarf_Addr start, void* self) -> int {
    *user = &static_cast<LiveProcess*>(self)->pid_;
    static_cast<LiveProcess*>(self)->mappings_.emplace(start, Mapping{module});
    return DWARF_CB_OK;
  };
  dwfl_getmodules(session_.get(), add, this, 0);
  dwfl_linux_proc_attach(session_.get(), pid, /*assume_ptrace_stopped=*/true);
}

void LiveProcess::learn(Mapping& mapping) {
  mapping.is_known = true;
  Elf* elf = dwfl_module_getelf(mapping.module, &mapping.bias);
  if (elf == nullptr) return;
  GElf_Phdr segment;
  for (int index = 0; gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
    if (segment.p_type == PT_LOAD) mapping.end = mapping.bias + segment.p_vaddr + segment.p_memsz;
  }
  const char* path = dwfl_module_info(mapping.module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  mapping.id = tables_.add_module(record::Path::absolute(reachable_path(pid_, path).c_str()));
}

record::Place LiveProcess::place_of(std::uint64_t address) {
  const auto after = mappings_.upper_bound(address);
  if (after == mappings_.begin()) return record::Place::in(0, address);
  Mapping& mapping = std::prev(after)->second;
  if (!mapping.is_known) learn(mapping);
  const bool is_inside = mapping.id != 0 && address < mapping.end;
  return is_inside ? record::Place::in(mapping.id, address - mapping.bias) : record::Place::in(0, address);
}

// The tracer is a thread of its own, because ending it is the only way to let go of a thread that has not stopped.
Glimpse LiveProcess::look_at(pid_t thread) {
  Glimpse glimpse;
  const std::optional<TaskStatus> status = status_of(thread);
  if (!status || status->state == 'D') return glimpse;
  std::thread([&] {
    if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0) {
      if (errno != ESRCH && error_ == 0) error_ = errno;
      return;
    }
    ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
    const std::optional<int> signal = await_stop(thread);
    if (!signal) return;
    glimpse = look_at_stopped(thread);
    ptrace(PTRACE_DETACH, thread, nullptr, static_cast<long>(*signal));
  }).join();
  return glimpse;
}

Glimpse LiveProcess::look_at_stopped(pid_t thread) {
  struct Walk {
    LiveProcess& process;
    Glimpse glimpse;
  } walk{*this, {{}, 0, system_call_of(thread)}};
  const auto add = [](Dwfl_Frame* frame, void* state) -> int {
    auto& [process, glimpse] = *static_cast<Walk*>(state);
    Dwarf_Addr address = 0;
    bool was_interrupted = false;
    if (!dwfl_frame_pc(frame, &address, &was_interrupted)) return DWARF_CB_ABORT;
    if (was_interrupted && glimpse.signal_depth == 0) glimpse.signal_depth = glimpse.calls.size();
    glimpse.calls.push_back(process.place_of(was_interrupted ? address : address - 1));
    return glimpse.calls.size() < record::kMaxFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
  };
  dwfl_getthread_frames(session_.get(), thread, add, &walk);
  return walk.glimpse;
}

}  // namespace lock2::cli
