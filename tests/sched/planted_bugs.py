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


KEY = "include/lock2/detail/key.h"
LOCK2 = "lib/mutex/lock2.cpp"
COND = "lib/cond.cpp"
HOLDS = "lib/rwlock/holds.cpp"
WRITE = "lib/rwlock/write.cpp"

# A bug in a header makes everything compile again, so the quick ones are all in .cpp files.
BUGS = [
    Bug("the plain-store unlock is relaxed", KEY,
        "idle, LOCK2_RELEASE", "idle, LOCK2_RELAXED", "mutex_excludes_and"),
    Bug("the plain-store unlock wakes nobody after an alert", LOCK2,
        "lock2::internal::fence_and_unpark(key, 1);", "", "mutex_excludes_and", quick=True),
    Bug("a sleeper sends no alert", LOCK2,
        "add<kSeqCst>(alerts_of(&key_), 1);", "", "mutex_excludes_and"),
    Bug("a waiter that raises the flag does not carry it", LOCK2,
        "if (!seen.has(kSleeping)) carried_ |= kSleeping;", "", "mutex_excludes_and"),
    Bug("a woken waiter does not carry the flag", LOCK2,
        "if (was_woken_) carried_ |= kSleeping;", "", "mutex_excludes_and"),
    Bug("a waiter that gives up drops the flag", LOCK2,
        "carried_ != 0 && unpark(&key_, 1) == 0", "false", "whose_deadline_comes"),
    Bug("no sleep is a nap", LOCK2,
        "? kNap : 0", "? 0 : 0", "mutex_excludes_and"),
    Bug("every sleep is a nap", LOCK2,
        "? kNap : 0", "? kNap : kNap", "mutex_is_left_alone"),
    Bug("a mutex is kept for a stopped waiter for a whole nap", LOCK2,
        "? kGrace :", "? kNap :", "mutex_is_not_withheld"),
    Bug("an unlock reads the mutex after releasing it", LOCK2,
        "report_contended_release(&key);", "Key::in(key);", "mutex_may_be_freed", quick=True),
    Bug("a starving waiter asks for no hand-offs", LOCK2,
        "++wakeups_;", "{}", "rwlock_passes_no_waiter"),
    Bug("every wake-up is for all the sleepers", "lib/park/park.cpp",
        "futexwakeup(word, count)", "futexwakeup(word, kAll)", "mutex_wakes_no_herd"),
    Bug("the turnstile's leader wakes no successor", "lib/policy/turnstile.cpp",
        "unpark(&word_, 1) == 0", "false", "turnstile_"),
    Bug("a fiber leaves before the resume that it is owed", "lib/park/park.cpp",
        "while (woken &&", "while (false &&", "mutex_survives_waiters"),
    Bug("the line's links have no version", "lib/park/m.cpp",
        "version + kFlags + 1", "version", "line_", quick=True),
    Bug("a forked child wakes its parent's fibers", "lib/park/m.cpp",
        "if (m->is_orphan())", "if (false)", "mutex_may_be_held_across"),
    Bug("lock2_wake has no fence", "lib/wait.cpp",
        "fence_and_unpark(", "unpark(", "wait_on_a_word"),
    Bug("a refused requeue wakes nobody", "lib/park/park.cpp",
        "wake_threads(word, kAll);", "{}", "cond_crowd_is_woken"),
    Bug("a requeue does not mark its target", "lib/park/park.cpp",
        "return seen | kRequeueTarget;", "return seen;", "cond_crowd_is_woken"),
    Bug("a requeued waiter does not carry the flag", COND,
        "if (how != Sleep::kWoken) may_be_in_crowd_ = false;", "may_be_in_crowd_ = false;", "cond_crowd_is_woken", quick=True),
    Bug("waiters with two mutexes are requeued to one", COND,
        "next.signals |= CondState::kManyLocks;", "{}", "cond_crowd_is_requeued"),
    Bug("a restored condition counts its signals as before", COND,
        "start_of_batch(seen.signals)", "seen.signals", "cond_may_be_replaced"),
    Bug("a cancelled condition wait keeps its signal", COND,
        "void CondWait::cancel() {", "void CondWait::cancel() { return;", "cond_loses_no_signal_to"),
    Bug("a release wakes one waiter for several permits", "lib/semaphore.cpp",
        "->permits, permits)", "->permits, 1)", "semaphore_brings"),
    Bug("a semaphore never hands off", "lib/semaphore.cpp",
        "next.hands_off = 1;", "{}", "semaphore_cannot_be_hogged"),
    Bug("a semaphore's hand-off never ends", "lib/semaphore.cpp",
        "next.hands_off = 0;", "{}", "semaphore_loses_no_permit"),
    Bug("a reader does not look at the lock again", HOLDS,
        "confirm_or_undo(rwlock, *entry, group) ?", "true ?", "rwlock_excludes_while", quick=True),
    Bug("a writer overlooks the holds in the table", HOLDS,
        "seen.groups_in_use(), is_hold)", "0, is_hold)", "rwlock_excludes_while"),
    Bug("the last reader does not wake the writer", HOLDS,
        "is_last && seen.has(Readers::kWriterAsleep)", "false", "rwlock_excludes_and"),
    Bug("a reader with no room in the table cannot nest", HOLDS,
        "load<kRelaxed>(rwlock.untracked) != 0 ||", "", "table_is_full"),
    Bug("a new rwlock keeps the entries of an old one", HOLDS,
        "store<kSeqCst>(entry, 0);", "{}", "rwlock_that_is_zeroed"),
    Bug("a foreign unlock overlooks the table", HOLDS,
        "  move_holds_to_count(rwlock);\n", "", "released_by_other_threads"),
    Bug("a foreign unlock skips a hold that is marked meanwhile", HOLDS,
        "return;\n    lower_count(rwlock);", "return;\n    lower_count(rwlock);\n    return;", "released_by_other_threads"),
    Bug("a reader whose hold is marked cannot nest", HOLDS,
        "~(kCounted | kMarked)", "~kCounted", "read_locked_again_past"),
    Bug("a writer sleeps with no hold marked", WRITE,
        " && !mark_a_hold(rwlock)) continue;", " && !has_reader(rwlock, seen)) continue;", "rwlock_excludes_and"),
    Bug("a hold is counted by the writer, not marked", HOLDS,
        "[](std::uint64_t& entry, std::uint64_t value) {\n    return (value & kCounted) == 0 && cas",
        "[&](std::uint64_t& entry, std::uint64_t value) {\n    move_to_count(rwlock, entry);\n    return false && cas",
        "across_a_fork_while"),
    Bug("a writer that gives up leaves readers barred", WRITE,
        "back_off(rwlock, policy);\n    return error;", "{}\n    return error;", "rwlock_admits_readers"),
    Bug("a writer does not give way to a reader's uplock", WRITE,
        "return EAGAIN;", "{}", "rwlock_gives_a_reader"),
    Bug("a write's end does not admit the readers", WRITE,
        "bool is_admitting(Key key) {", "bool is_admitting(Key key) { return false;", "rwlock_passes_no_waiter"),
    Bug("a try-lock takes a writer's hand-off", WRITE,
        "seen.has(kHandOff) && !seen.has(kHeld)", "false", "rwlock_passes_no_waiter"),
    Bug("a try-lock sleeps", "lib/rwlock/grace.hpp",
        "spin_.emplace(kGrace);", "spin_.emplace(kGrace), nap(kGrace);", "rwlock_passes_no_waiter"),
    Bug("a forked child waits for its parent's writer", WRITE,
        "&& is_stranded", "&& is_stranded && false", "across_a_fork_while"),
    Bug("a forked child keeps the entry of a reader that lost a race", WRITE,
        "cas<kSeqCst>(entry, value, 0);", "", "rwlock_may_be_held_across"),
    Bug("a predicate is called after its deadline", "lib/await/awaiters.cpp",
        "if (awaiter.deadline.has_passed()) return true;", "", "await_calls_no_predicate"),
    Bug("a group loses its end when its last waiter leaves", "lib/await/awaiters.cpp",
        "first.last_in_group = member;", "{}", "await_serves_every_group"),
    Bug("an offer's time wraps around", "lib/combine.cpp",
        ">> 40 << 40", ">> 63", "run_leaves_alone"),
    Bug("a monitor's bias is revoked without the barrier", "lib/monitor/bias.cpp",
        "  barrier();", "  if (false) barrier();", "monitor_revocation", quick=True),
    Bug("a monitor is deflated under a pin", "lib/monitor/records.cpp",
        "idle >= kPin || ", "", "monitor_deflation"),
    Bug("a deflater overlooks an unpinned entry", "lib/monitor/records.cpp",
        "if (!bar_unpinned_entries(*this) || ", "if (", "unpinned_entry"),
    Bug("a deflation leaves the key as it was", "lib/monitor/records.cpp",
        "seen.upper() + 1", "seen.upper()", "monitor_is_never_held"),
]
