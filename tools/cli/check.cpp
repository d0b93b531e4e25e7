#include "tools/cli/child.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/deadlock.hpp"
#include "tools/cli/failure.hpp"
#include "tools/cli/findings.hpp"
#include "tools/cli/recording.hpp"
#include "tools/cli/text.hpp"

namespace lock2::cli {
namespace {

using record::Mailbox;

constexpr timespec kLookInterval = {.tv_sec = 0, .tv_nsec = 10'000'000};

// Nothing tells when a std::mutex dies. Starting afresh at this size clears out the dead, and the orderings that are
// still in use are sent again.
constexpr std::size_t kMostOrderings = 1'000'000;

class Checker {
 public:
  Checker(const Recording<record::CheckRecording>& memory, Findings& findings)
      : memory_(memory), recording_(memory.data()), findings_(findings), watch_(recording_) {
    recording_.reader = getpid();
  }

  // Returns nothing if the program deadlocked. The process with the deadlock is then killed, as is the program.
  std::optional<Ending> follow(const Program& program) {
    Child child(program, memory_.environment(kCheckLibrary));
    std::optional<Ending> ending;
    Cycle deadlock;
    for (bool busy = false; !ending && deadlock.empty();) {
      ending = child.wait_for(busy ? timespec{} : kLookInterval);
      deadlock = watch_.look();
      busy = read_mailbox() > Mailbox::kSlots / 2;
    }
    recording_.closed = true;
    if (deadlock.empty()) return ending;
    findings_.add_deadlock(deadlock);
    const pid_t process = deadlock[0].process.pid;
    if (process != getpid() && memory_.is_mapped_by(process)) kill(process, SIGKILL);
    return ending;
  }

  [[nodiscard]] std::string notes() const {
    std::string text = describe_gaps(recording_.common);
    const auto note = [&](std::uint64_t count, const char* noun, const std::string& why) {
      if (count != 0) text += "Not checked: " + counted(count, noun) + why + ".\n";
    };
    note(recording_.ownerless_locks, "lock", " that one thread took and another released");
    note(recording_.lost_holds, "hold", format(" beyond the first %u of a thread", record::kMaxHolds));
    note(recording_.lost_threads, "thread", " beyond " + grouped(record::CheckRecording::kThreads) + " at a time");
    if (recording_.epoch != 0) {
      text += "Dropped: the orderings learned so far, " + counted(recording_.epoch, "time") + ", on reaching " +
              grouped(kMostOrderings) + " of them.\n";
    }
    return text;
  }

 private:
  // Oldest first. Returns how many there were.
  std::uint32_t read_mailbox() {
    Mailbox& mailbox = recording_.mailbox;
    const std::uint32_t oldest = mailbox.next;
    std::uint32_t count = 0;
    for (std::uint32_t step = 0; step < Mailbox::kSlots; ++step) {
      const std::uint32_t index = (oldest + step) % Mailbox::kSlots;
      if (mailbox.states[index].load(std::memory_order_acquire) != Mailbox::kFull) continue;
      const Cycle cycle = order_.add(mailbox.slots[index]);
      mailbox.states[index].store(Mailbox::kEmpty, std::memory_order_release);
      if (!cycle.empty()) findings_.add_inversion(cycle);
      ++count;
    }
    if (order_.size() >= kMostOrderings) {
      order_ = {};
      ++recording_.epoch;
    }
    return count;
  }

  const SharedMemory& memory_;
  record::CheckRecording& recording_;
  Findings& findings_;
  DeadlockWatch watch_;
  LockOrder order_;
};

}  // namespace

int check(const Program& program, const CheckOptions& options) {
  program.require_preloadable();
  Output report(options.output);
  const Recording<record::CheckRecording> recording;
  Findings findings(recording.data().common, report, options.depth);
  Checker checker(recording, findings);

  const std::optional<Ending> ending = checker.follow(program);
  report.write(format("lock2 check: %s; %s %s.\n", findings.summary().c_str(), printable(program.words()[0]).c_str(),
                      ending ? ending->describe().c_str() : "was killed") +
               checker.notes());
  if (findings.any()) return kFinding;
  const bool checked_nothing = recording.data().common.processes == 0;
  return checked_nothing && ending->succeeded() ? kOwnError : ending->pass_on();
}

}  // namespace lock2::cli
