#include "tools/cli/check/checker.hpp"

#include "tools/cli/shared/coverage.hpp"

namespace lock2::cli {
namespace {

using record::Mailbox;
using record::Message;

// No call shows that a std::mutex was destroyed, so its orderings pile up. At this size they are all forgotten, and the
// program sends those that it still uses again.
constexpr std::size_t kMostOrderings = 1'000'000;

}  // namespace

Checker::Checker(record::CheckRecording& recording, Suppressions& suppressions, Symbols& symbols, Sink sink)
    : recording_(recording), suppressions_(suppressions), symbols_(symbols), sink_(std::move(sink)) {
  recording_.by_stack = !suppressions_.empty();
}

std::uint32_t Checker::read_mailbox() {
  Mailbox& mailbox = recording_.mailbox;
  const std::uint32_t oldest = mailbox.next;
  std::uint32_t count = 0;
  for (std::uint32_t step = 0; step < Mailbox::kSlots; ++step) {
    const std::uint32_t index = (oldest + step) % Mailbox::kSlots;
    if (mailbox.states[index].load(std::memory_order_acquire) != Mailbox::kFull) continue;
    const Message message = mailbox.slots[index];
    mailbox.states[index].store(Mailbox::kEmpty, std::memory_order_release);
    read(message);
    ++count;
  }
  if (with_suppressed_.size() >= kMostOrderings) with_suppressed_ = {};
  if (order_.size() >= kMostOrderings) {
    undecided_ += order_.undecided();
    order_ = {};
    ++recording_.epoch;
  }
  return count;
}

void Checker::read(const Message& message) {
  const record::Ordering& ordering = message.ordering;
  if (message.kind == Message::kOrdering) {
    if (!is_suppressed(ordering)) {
      sink_(Finding::kInversion, order_.add(ordering));
      note_process_shared(ordering);
    }
    if (suppressions_.empty()) return;
    const Cycle cycle = with_suppressed_.add(ordering);
    if (std::ranges::any_of(cycle, [&](const record::Ordering& link) { return is_suppressed(link); })) {
      suppressed_.add(Finding::kInversion, cycle);
    }
  } else if (message.kind != Message::kNestedRead) {
    if (!is_suppressed(ordering.held)) ++unfollowed_.try_emplace(message.kind, 0, ordering.held).first->second.first;
  } else if (is_suppressed(ordering)) {
    suppressed_.add(Finding::kNestedRead, {ordering});
  } else {
    sink_(Finding::kNestedRead, {ordering});
  }
}

// Each process has a graph of its own. A ring across processes needs two of them that both hold a process-shared lock
// while they wait, and wait for one while they hold a lock.
void Checker::note_process_shared(const record::Ordering& ordering) {
  if (ordering.held.lock.bits == 0) return;
  if (ordering.held.is_process_shared) held_shared_.try_emplace(ordering.process.serial, ordering.held);
  if (ordering.wanted.is_process_shared) wanted_shared_.insert(ordering.process.serial);
}

bool Checker::is_suppressed(const record::Acquisition& acquisition) {
  return acquisition.lock.bits != 0 && suppressions_.covers(acquisition.lock, acquisition.stack, symbols_);
}

// Both are always tried, which marks their rules as used.
bool Checker::is_suppressed(const record::Ordering& ordering) {
  const bool by_held = is_suppressed(ordering.held);
  return is_suppressed(ordering.wanted) || by_held;
}

std::vector<std::string> Checker::gaps() {
  std::vector<std::string> gaps = limits_met(recording_.common);
  for (const std::vector<Gap>& unseen : {unseen_programs(recording_.common.census), unchecked_modules(recording_)}) {
    for (const Gap& gap : unseen) {
      if (!suppressions_.covers_module(gap.module)) gaps.push_back("Not checked: " + gap.reason + ".");
    }
  }
  const auto note = [&](std::uint64_t count, const char* noun, const std::string& why) {
    if (count != 0) gaps.push_back("Not checked: " + counted(count, noun) + " " + why + ".");
  };
  for (const auto& [kind, unfollowed] : unfollowed_) {
    const auto& [count, first] = unfollowed;
    const char* why = kind == Message::kHandedOver ? "that one thread took and another released" : "that a fiber took";
    note(count, "lock",
         why + std::string(count == 1 ? ": " : ", such as ") + symbols_.name_lock(first.lock, first.stack));
  }
  std::erase_if(held_shared_, [&](const auto& entry) { return !wanted_shared_.contains(entry.first); });
  if (held_shared_.size() >= 2) {
    const record::Acquisition& first = held_shared_.begin()->second;
    gaps.push_back("Not checked: whether " + grouped(held_shared_.size()) +
                   " processes agree on the order of their process-shared locks, such as " +
                   symbols_.name_lock(first.lock, first.stack) + ".");
  }
  note(recording_.lost_holds, "hold", format("beyond the first %u of a thread", record::kMaxHolds));
  note(recording_.lost_threads, "thread", "beyond " + grouped(record::CheckRecording::kThreads) + " at a time");
  note(recording_.lost_messages, "ordering", "that came too fast, from a process that cannot see this command's pid");
  note(recording_.lost_generations, "lock call", "on locks at too many addresses to tell a new one from an old one");
  note(undecided_ + order_.undecided(), "ordering", "that closed too many rings under outer locks to try them all");
  if (recording_.epoch != 0) {
    gaps.push_back("Dropped: the orderings learned so far, " + counted(recording_.epoch, "time") + ", on reaching " +
                   grouped(kMostOrderings) + " of them.");
  }
  return gaps;
}

}  // namespace lock2::cli
