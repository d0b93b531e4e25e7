#include "lib/wait_list.hpp"

#include <utility>

#include "lib/spin.hpp"

namespace lock2::internal {

namespace {

std::uintptr_t new_line_id(const M& first) {
  const auto time = static_cast<std::uint64_t>(platform::spin_clock());
  return (reinterpret_cast<std::uintptr_t>(&first) ^ spread<64>(static_cast<std::uintptr_t>(time))) | 1;
}

// Woken one by one, each would wait for the whole wake-up of the one before, with the lock idle. A record comes along
// only once, so that a busy lock does not wake it in vain again and again.
void claim_with_batch(M& head, Wakeups& wakeups) {
  wakeups.claim(head);
  if (!head.batched) return;
  M* next = head.newer;
  for (unsigned left = kBatch; left != 0 && next != nullptr && next->batched; --left, next = next->newer) {
    if (!std::exchange(next->came_along, true)) wakeups.claim(*next);
  }
}

}  // namespace

// Nobody joins until the flags are current, so lines that are empty now stay empty until the CAS.
bool WaitList::reset() const {
  const std::uint32_t epoch = platform::fork_epoch();
  for (;;) {
    const std::uint32_t seen = load<kAcquire>(flags());
    if (seen >> kEpochShift == epoch) return is_current(seen);
    // A reader from before the fork may have been about to withdraw from the table. Attaching it again sweeps that.
    const bool detaches =
        slots_ != nullptr && load<kRelaxed>(*slots_) != nullptr && (load<kRelaxed>(key()) & kBiased) == 0;
    const bool inherited = detaches || !is_empty(0) || !is_empty(lines_ - 1);
    if (!cas<kAcqRel>(flags(), seen, epoch << kEpochShift | (inherited ? kResetting : 0))) continue;
    if (inherited) {
      for (unsigned line = 0; line < lines_; ++line) store<kRelaxed>(waitm_[line], nullptr);
      if (detaches) store<kRelaxed>(*slots_, nullptr);
      change<kRelease>(flags(), kResetting, 0);
    }
    return true;
  }
}

void WaitList::push(unsigned line, M& m) const {
  for (;;) {
    void* newest = load<kRelaxed>(waitm_[line]);
    m.nextwaitm = static_cast<M*>(newest);
    m.oldest = newest == nullptr ? &m : nullptr;
    m.line_id = newest == nullptr ? new_line_id(m) : 0;
    // Release publishes the record. Acquire: the last head cleared its flags before it emptied the line.
    if (!cas<kAcqRel>(waitm_[line], newest, &m)) continue;
    if (newest == nullptr) store<kRelaxed>(m.head, 1);
    return;
  }
}

bool WaitList::try_hold(std::uint32_t bit) const {
  for (;;) {
    const std::uint32_t seen = load<kRelaxed>(flags());
    if ((seen & bit) != 0) return false;
    if (cas<kSeqCst>(flags(), seen, seen | bit)) return true;
  }
}

// The lock may have been overwritten since its waiter adopted it.
bool WaitList::try_guard() const { return adopt() && try_hold(kGuard); }

void WaitList::guard() const {
  retry_until([this] { return try_guard(); });
}

void WaitList::wake_heads_and_unguard(Wakeups& wakeups) const {
  for (;;) {
    // The claim follows the CAS that clears the flag: a head that raised it has by then consumed its earlier post.
    const std::uint32_t seen = load<kRelaxed>(flags());
    const std::uint32_t sleeping = seen & kAnyWake;
    const std::uint32_t called = (sleeping & wake(0)) != 0 ? kCalled : 0;
    if (!cas<kAcqRel>(flags(), seen, (seen & ~(sleeping != 0 ? sleeping : kGuard)) | called)) continue;
    if (sleeping == 0) return;
    for (unsigned line = lines_; line-- != 0;) {
      M* head = (sleeping & wake(line)) != 0 ? oldest(line) : nullptr;
      if (head != nullptr) claim_with_batch(*head, wakeups);
    }
  }
}

// Gives the records that joined since the last call their back pointers, and returns the newest.
M* WaitList::link(unsigned line) const {
  M* newest = static_cast<M*>(load<kAcquire>(waitm_[line]));
  if (newest == nullptr) return nullptr;
  M* m = newest;
  for (; m->oldest == nullptr; m = m->nextwaitm) m->nextwaitm->newer = m;
  newest->oldest = m->oldest;
  for (; m != newest; m = m->newer) m->newer->line_id = m->line_id;
  return newest;
}

M* WaitList::oldest(unsigned line) const {
  const M* newest = link(line);
  return newest == nullptr ? nullptr : newest->oldest;
}

bool WaitList::contains(unsigned line, const M& m) const {
  const M* newest = link(line);
  return newest != nullptr && newest->line_id == m.line_id;
}

M* WaitList::remove(unsigned line, M& m) const {
  M* older = m.nextwaitm;
  M* newest = link(line);
  if (newest == &m) {
    if (cas<kAcqRel>(waitm_[line], &m, older)) {
      if (older != nullptr) {
        older->newer = nullptr;
        older->oldest = m.oldest;
      }
      return nullptr;
    }
    newest = link(line);  // Somebody has joined behind it.
  }
  m.newer->nextwaitm = older;
  if (older != nullptr) {
    older->newer = m.newer;
    return nullptr;
  }
  newest->oldest = m.newer;
  return m.newer;
}

}  // namespace lock2::internal
