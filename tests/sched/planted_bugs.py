"""The bugs that planted.py puts into a copy of the library, one at a time."""

from typing import NamedTuple


class Bug(NamedTuple):
    """Replaces `old`, which must occur exactly once in `file`, with `new`."""

    name: str
    file: str
    old: str
    new: str
    scenarios: str  # Part of the names of those that must catch it, or "traffic".
    unlock: str = "strict"
    quick: bool = False


BUGS = [
    Bug("an unlock drops its wake-up", "lib/unlock.cpp",
        "wakeups.post();", "", "mutex_excludes", quick=True),
    Bug("an unlock reads the lock after releasing it", "lib/unlock.cpp",
        "wakeups.post();", "(void)load<kRelaxed>(list.flags()); wakeups.post();", "mutex_may_be_freed", quick=True),
    Bug("an unlock never hands off", "lib/unlock.cpp",
        "(reserves ? kReserved : 0)", "0", "mutex_cannot_be_hogged"),
    Bug("the plain-store unlock is relaxed", "include/lock2/detail/word.h",
        "LOCK2_KEY_FREE, LOCK2_RELEASE", "LOCK2_KEY_FREE, LOCK2_RELAXED", "mutex_excludes", "shipped"),
    Bug("the plain-store unlock overlooks sleepers", "include/lock2/detail/word.h",
        "& LOCK2_FLAGS_FOR_UNLOCK)", "& LOCK2_FLAGS_FOR_UNLOCK & ~1U)", "mutex_wakes_a_sleeper", "shipped"),
    Bug("the slow path acquires with a relaxed CAS", "lib/mutex.hpp",
        "cas<kAcquire>(", "cas<kRelaxed>(", "mutex_excludes"),
    Bug("a timed-out head keeps its hand-off", "lib/place.hpp",
        "(list().flags(), own, 0)", "(list().flags(), own & ~want(line()), 0)", "mutex_survives_waiters"),
    Bug("a timed-out head does not wake its successor", "lib/place.hpp",
        "stage == Stage::kOwner && !traits().shared", "stage == Stage::kOutside || !traits().shared",
        "mutex_survives_waiters"),
    Bug("a head sleeps without a last look", "lib/lock.hpp",
        "place_.arm();", "place_.arm(); return false;", "mutex_excludes"),
    Bug("every newcomer spins", "lib/lock.hpp",
        "gate_.list().try_hold(kSpinner)", "true", "traffic", "shipped"),
    Bug("an abandoned wait stays in line", "lib/lock.hpp",
        "wait.place_.abandon();", "", "mutex_survives_abandoned"),
    Bug("a follower overtakes a head that is not stopped", "lib/place.hpp",
        "(!overtaking || overtake())", "(!overtaking || overtake() || true)", "mutex_serves_sleepers", "shipped"),
    Bug("nobody overtakes a stopped head", "lib/place.hpp",
        "(!overtaking || overtake())", "!overtaking", "mutex_lets_others_past", "shipped"),
    Bug("a waiter leaves before the post that it is owed", "lib/m.cpp",
        "void M::settle() {", "void M::settle() { return;", "mutex_survives_waiters", quick=True),
    Bug("a record is published with a relaxed CAS", "lib/wait_list.cpp",
        "cas<kAcqRel>(waitm_[line], newest, &m)", "cas<kRelaxed>(waitm_[line], newest, &m)", "mutex_excludes",
        quick=True),
    Bug("a forked child keeps its parent's waiters", "lib/wait_list.cpp",
        "store<kRelaxed>(waitm_[line], nullptr)", "(void)line", "mutex_forgets"),
    Bug("a condition wait unlocks before it joins the line", "lib/cond.cpp",
        "CondWait wait(*cond, waiter);\n  unlock(*mutex);", "unlock(*mutex);\n  CondWait wait(*cond, waiter);",
        "cond_loses_no_signal", quick=True),
    Bug("a cancelled condition wait keeps its signal", "lib/cond.cpp",
        "if (record_.pins_cond) lock2_cond_signal(&cond_);", "", "cond_loses_no_signal_to"),
    Bug("a signaller posts before it is done with the condition", "lib/cond.cpp",
        "try_signal(cond, all, wakeups);", "try_signal(cond, all, wakeups); wakeups.post();", "cond_may_be_freed"),
    Bug("a biased reader overlooks the revoker", "lib/rwlock.hpp",
        "(kRevoker | reader_barriers(policy))", "reader_barriers(policy)", "rwlock_excludes"),
    Bug("a revoker skips a row of readers", "lib/rwlock.cpp",
        "if (load<kSeqCst>(slots.row(index))", "if (index == 0 || load<kSeqCst>(slots.row(index))", "rwlock_excludes"),
    Bug("a monitor's bias is revoked without the barrier", "lib/monitor/bias.cpp",
        "  barrier();", "  if (false) barrier();", "monitor_revocation", quick=True),
    Bug("a monitor is deflated under a pin", "lib/monitor/records.cpp",
        "idle >= kPin || ", "", "monitor_"),
    Bug("a deflater overlooks a keeper's entry", "lib/monitor/records.cpp",
        "if (is_locked(*this) || ", "if (", "unpinned_entry"),
]
