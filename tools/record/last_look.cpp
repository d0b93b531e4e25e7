// Ctrl-C, and timeout(1), signal the program along with the command, and it would be gone before the command could
// list its blocked threads. So where one of those signals would end the process, a handler first waits for the
// command to have looked. The program is told that the action is still the default.
#include <ucontext.h>

#include "tools/record/next.hpp"
#include "tools/record/threads.hpp"

namespace lock2::record {
namespace {

using Action = struct sigaction;

LOCK2_NEXT(sigaction, int(int, const Action*, Action*))
LOCK2_NEXT(signal, sighandler_t(int, sighandler_t))
LOCK2_NEXT(__sysv_signal, sighandler_t(int, sighandler_t))

// The kernel has either failed the system call, or stepped back to run it again.
void describe(const mcontext_t& registers, Interruption& interruption) {
#ifdef __x86_64__
  constexpr std::array<unsigned char, 2> kSystemCall = {0x0f, 0x05};
  const auto value = [&](int name) { return static_cast<std::uint64_t>(registers.gregs[name]); };
  const std::uint64_t next = value(REG_RIP);
  const std::uint64_t result = value(REG_RAX);
  const std::uint64_t number = result;  // rax holds the call's number if it is to run again, and else -EINTR.
  interruption.arguments = {value(REG_RDI), value(REG_RSI), value(REG_RDX),
                            value(REG_R10), value(REG_R8),  value(REG_R9)};
#else
  constexpr std::array<unsigned char, 4> kSystemCall = {0x01, 0x00, 0x00, 0xd4};
  const std::uint64_t next = registers.pc;
  const std::uint64_t result = registers.regs[0];
  const std::uint64_t number = registers.regs[8];
  std::copy_n(registers.regs, interruption.arguments.size(), interruption.arguments.begin());
#endif
  const bool was_blocked = static_cast<std::int64_t>(result) == -EINTR ||
                           std::equal(kSystemCall.begin(), kSystemCall.end(), reinterpret_cast<unsigned char*>(next));
  interruption.number = static_cast<long>(number);
  interruption.state = was_blocked ? Interruption::kInSystemCall : Interruption::kRunning;
}

void stay_for_last_look(int signal, siginfo_t* /*info*/, void* context) {
  CheckRecording& recording = *Session::get<CheckRecording>();
  // A child of vfork would write in its parent's record.
  Thread* thread = Session::process().pid == getpid() ? this_thread(recording) : nullptr;
  if (thread != nullptr) describe(static_cast<ucontext_t*>(context)->uc_mcontext, thread->interruption);
  const std::uint64_t ticket = recording.stays_asked.fetch_add(1);
  while (recording.stays_ended.load() <= ticket && Session::wait_for_command()) continue;
  next_signal(signal, SIG_DFL);
  raise(signal);
}

sighandler_t disguised(sighandler_t handler) {
  return reinterpret_cast<void*>(handler) == reinterpret_cast<void*>(stay_for_last_look) ? SIG_DFL : handler;
}

// The first process of a pid namespace is not ended by these signals.
void replace_default(int signal) {
  Action action{};
  if ((signal != SIGINT && signal != SIGTERM) || Session::get<CheckRecording>() == nullptr || getpid() == 1) return;
  if (next_sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_sigaction = stay_for_last_look;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  next_sigaction(signal, &action, nullptr);
}

[[gnu::constructor]] void replace_at_load() {
  replace_default(SIGINT);
  replace_default(SIGTERM);
}

}  // namespace
}  // namespace lock2::record

using namespace lock2::record;

// A program that restores the default action is usually about to raise the signal, so the handler is not put back.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

LOCK2_RECORDER_EXPORT int sigaction(int number, const Action* action, Action* old) noexcept {
  const int result = next_sigaction(number, action, old);
  if (result == 0 && old != nullptr && disguised(old->sa_handler) != old->sa_handler) *old = {};
  return result;
}

LOCK2_RECORDER_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
  return disguised(next_signal(number, handler));
}

// What `signal` is in a program that was compiled as strict ISO C.
LOCK2_RECORDER_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return disguised(next___sysv_signal(number, handler));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
