#include "lib/unlock.hpp"

namespace lock2::internal {

bool serve_and_release(const WaitList& list, std::uint32_t held, std::uint32_t released) {
  Wakeups wakeups;
  bool committed = false;
  bool reserves = false;
  do {
    const std::uint32_t flags = load<kAcquire>(list.flags());
    const bool has_waiters = (flags & LOCK2_FLAGS_FOR_UNLOCK) != 0 && list.adopt() && is_current(flags);
    if (has_waiters && (flags & kAnyWake) != 0 && (flags & kGuard) == 0) {
      if (list.try_hold(kGuard)) list.wake_heads_and_unguard(wakeups);
      continue;
    }
    // Not while the guard is taken: its holder may be stopped, and the head cannot leave the line without it.
    reserves = has_waiters && (flags & kAnyAsk) != 0 && (flags & kGuard) == 0 && (released & kBiased) == 0;
    committed = commit_release(list.word(), {held, flags}, released | (reserves ? kReserved : 0));
  } while (!committed && load<kRelaxed>(list.key()) == held);

  const bool wakes = !wakeups.is_empty();
  const bool contended = committed && (reserves || wakes);
  if (contended) report_contended_release(&list.word());
  wakeups.post();
  if (wakes) begin_turn(&list.word());
  if (contended) note_departure(&list.word(), /*displaced=*/reserves && held == kLocked);
  return committed;
}

}  // namespace lock2::internal
