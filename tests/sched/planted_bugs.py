"""The bugs that planted.py puts into a copy of the library, one at a time."""

from typing import NamedTuple


class Bug(NamedTuple):
    """Replaces `old`, which must occur exactly once in `file`, with `new`."""

    name: str
    file: str
    old: str
    new: str
    scenarios: str  # Part of the names of those that must catch it.
    quick: bool = False


BUGS = [
    Bug("the plain-store unlock is relaxed", "include/lock2/detail/word.h",
        "LOCK2_KEY_FREE, LOCK2_RELEASE", "LOCK2_KEY_FREE, LOCK2_RELAXED", "mutex_excludes_and"),
    Bug("the plain-store unlock ignores the side counter", "include/lock2/detail/word.h",
        "LOCK2_RELAXED) != seen", "LOCK2_RELAXED) != seen && false", "mutex_excludes_and"),
    Bug("the plain-store unlock overlooks sleepers", "include/lock2/detail/word.h",
        "& LOCK2_FLAGS_FOR_UNLOCK)", "& LOCK2_FLAGS_FOR_UNLOCK & ~1U)", "mutex_excludes_and"),
    Bug("the slow paths' CAS is relaxed", "lib/core/word.hpp",
        "cas<kSeqCst>(", "cas<kRelaxed>(", "mutex_excludes_and"),
    Bug("an unlock reads the lock after releasing it", "lib/mutex.cpp",
        "release.finish(", "(void)State::of(word); release.finish(", "mutex_may_be_freed", quick=True),
    Bug("an unlock never hands off", "lib/core/unlock.cpp",
        "const bool hands_off = ", "const bool hands_off = false, unused = ", "mutex_cannot_be_hogged"),
    Bug("a wake-up leaves the key as it was", "lib/core/word.hpp",
        "key + 0x100", "key", "mutex_excludes_and"),
    Bug("a missed sleeper is not woken", "lib/core/unlock.cpp",
        "if (missed) wake_missed(word_", "if (false) wake_missed(word_", "mutex_excludes_and", quick=True),
    Bug("a sleeper never gives up its timer", "lib/core/lock.hpp",
        "? 0 : kNap", "? kNap : kNap", "mutex_is_left_alone"),
    Bug("a first sleep has no timer", "lib/core/lock.hpp",
        "? 0 : kNap", "? 0 : 0", "mutex_excludes_and"),
    Bug("a lock is kept for a stopped waiter for a whole nap", "lib/core/lock.hpp",
        "? kGrace :", "? kNap :", "is_not_withheld"),
    Bug("a waiter that gives up does not try the lock", "lib/core/lock.hpp",
        "if (try_take(gate_, Rank::kAny))", "if (false)", "mutex_loses_no_wakeup_to"),
    Bug("one sleeper with no timer is woken, not two", "lib/core/unlock.cpp",
        "replaces_libc() ? 1 : 2", "replaces_libc() ? 1 : 1", "mutex_lets_others_past"),
    Bug("the preload wakes two sleepers at once", "lib/core/unlock.cpp",
        "replaces_libc() ? 1 : 2", "replaces_libc() ? 2 : 2", "mutex_serves_sleepers"),
    Bug("every unlock wakes all the sleepers", "lib/core/unlock.cpp",
        "const bool wakes_all = ", "const bool wakes_all = true || ", "mutex_wakes_no_herd"),
    Bug("a fiber leaves before the resume that it is owed", "lib/core/park.cpp",
        "while (woken &&", "while (false &&", "mutex_survives_waiters", quick=True),
    Bug("the line's links have no version", "lib/core/m.cpp",
        "+ 4 + stage", "+ stage", "line_", quick=True),
    Bug("a forked child wakes its parent's fibers", "lib/core/m.cpp",
        "if (m->is_orphan())", "if (false)", "mutex_may_be_held_across"),
    Bug("a condition wait unlocks before it counts itself in", "lib/cond.cpp",
        "CondWait wait(*cond, waiter);\n  unlock(*mutex);", "unlock(*mutex);\n  CondWait wait(*cond, waiter);",
        "cond_loses_no_signal", quick=True),
    Bug("a cancelled condition wait keeps its signal", "lib/cond.cpp",
        "void CondWait::cancel() {", "void CondWait::cancel() { return;", "cond_loses_no_signal_to"),
    Bug("a signaller that stops leaves no debt behind", "lib/cond.cpp",
        "owes_wakeup = 1", "owes_wakeup = 0", "cond_survives"),
    Bug("a broadcast is relayed to sleepers with no timer", "lib/relay.hpp",
        "relay_bars) != 0", "relay_bars) == ~0U", "cond_crowd_survives"),
    Bug("no waiter does its share of a relay", "lib/relay.hpp",
        "bool take_share() {", "bool take_share() { return false;", "cond_crowd_is_woken"),
    Bug("a biased reader does not look at the lock again", "lib/rwlock/rwlock.hpp",
        "(load<kSeqCst>(rwlock.word.key) & kBiased) != 0", "true", "rwlock_excludes"),
    Bug("a revoker skips a row of readers", "lib/rwlock/readers.hpp",
        "std::uint32_t row = 0,", "std::uint32_t row = 1,", "rwlock_excludes"),
    Bug("a nested reader waits for a writer", "lib/rwlock/lock.cpp",
        "is_nested ? Policy", "false ? Policy", "rwlock_may_be_read_locked_again"),
    Bug("an upgrade overlooks the readers in slots", "lib/rwlock/lock.cpp",
        "== 1 && (seen.holder() & kSlots) == 0", "== 1", "rwlock_upgrades"),
    Bug("a writer that gives up leaves readers barred", "lib/rwlock/lock.cpp",
        "void give_up() const {", "void give_up() const { return;", "rwlock_admits_readers"),
    Bug("a predicate is called after its deadline", "lib/await.cpp",
        "if (deadline.has_passed()) return true;", "", "await_calls_no_predicate"),
    Bug("an offer's time wraps around", "lib/combine.cpp",
        ">> 40 << 40", ">> 63", "run_leaves_alone"),
    Bug("a monitor's bias is revoked without the barrier", "lib/monitor/bias.cpp",
        "  barrier();", "  if (false) barrier();", "monitor_revocation", quick=True),
    Bug("a monitor is deflated under a pin", "lib/monitor/records.cpp",
        "idle >= kPin || ", "", "monitor_deflation"),
    Bug("a deflater overlooks an unpinned entry", "lib/monitor/records.cpp",
        "if (!bar_unpinned_entries(*this) || ", "if (", "unpinned_entry"),
    Bug("a deflation leaves the key as it was", "lib/monitor/records.cpp",
        "seen.after_wakeup()", "seen", "monitor_is_never_held"),
]
