/* The words of rwlock.pml, its sleeps, and the release of its mutex. */

#define HELD 1
#define OPEN 2
#define UPGRADABLE 4
#define READERS_ASLEEP 8
#define WRITER_IS_NEXT 16
#define WAS_READ 32
byte key, sleepers;
#define BARS_READERS ((key & (HELD | OPEN)) == HELD || HAS(key, WRITER_IS_NEXT))
#define IS_ADMITTING ((key & (OPEN | WRITER_IS_NEXT)) == OPEN && sleepers != 0)

/* `readers` and `groups` are one word. */
#define CLOSED 1
#define WRITER_ASLEEP 2
#define GIVE_WAY 4
#define HANDED_OVER 8
#define ALONE 16
#define ONE 32
byte readers, groups;
#define COUNT (readers / ONE)
#define FLAGS (readers % ONE)
#define GROUPS_IN_USE (HAS(readers, CLOSED) -> 0 : groups)
#define READERS_ARE_AS_SEEN (readers == seen && groups == seen_groups)

/* `writes` is only compared, so it is kept as the set of threads whose copy is still current, and the last write's
 * number. */
byte has_current_writes, closings;
byte untracked;
bit is_swept;

#define FREE 0
#define HOLD 1
#define NOTE 2
#define MARKED 3
#define IS_HOLD(value) (value == HOLD || value == MARKED)
byte entry[2 * MAX_THREADS];
#define ARE_FREE(at) ((entry[at] | entry[at + 1] | entry[at + 2] | entry[at + 3] | entry[at + 4]) == FREE)
#define TABLE_IS_EMPTY (ARE_FREE(0) && ARE_FREE(5))

/* The `form` of a call. */
#define FOREVER 0
#define TIMED 1
#define TRY 2
#define VANISHING 3

/* Sets of threads: those that are blocked, by what they wait for. */
byte on_writes, on_count, on_mutex, on_gift, on_meeting, finished;
byte has_grace, has_deadline;  /* Their sleep has this timer. */
byte is_late;                  /* Its kGrace has run out. */
byte given, met, vanished;
hidden byte meeting;

/* For the properties. */
byte read_holds;
bit is_written;
byte unlocking, released;  /* In an unlock; in one after which the next owner may have freed the lock. */
byte owed;                 /* The readers that slept through the last write. */

#define TOUCH STEP; REQUIRE(use_after_free, !HAS(released, ME))

inline read_readers() { TOUCH; seen = readers; seen_groups = groups }
inline forget_readers() { seen = 0; seen_groups = 0 }

#define IS_STUCK                                                                                      \
  ((on_writes | on_count | finished | (HAS(key, HELD) -> on_mutex : 0) | (given == 0 -> on_gift : 0) | \
    (met != meeting -> on_meeting : 0)) == EVERYBODY)

/* A reader defers to a writer that has left, or a writer admits a reader that has. */
#define HINT_IS_STALE(sleeper)                                                        \
  (HAS(has_grace & on_writes, sleeper) && OPTION(prefer_writers) && on_mutex == 0 || \
   HAS(has_grace & on_count, sleeper) && vanished != 0)

/* A writer or an upgrader waits for a reader that waits for it, until its deadline. */
#define NEEDS_DEADLINE \
  (HAS(has_deadline, on_count) && read_holds != 0 && \
   (HAS(key, UPGRADABLE) || (on_meeting != 0 && !OPTION(prefer_readers))))

/* For a thread that blocks or finishes. */
inline check_progress() {
  WHEN(finished == EVERYBODY)
    REQUIRE(leftovers, !HAS(key, HELD) && COUNT == 0 && !HAS(readers, HANDED_OVER) && untracked == 0);
    REQUIRE(leftovers, TABLE_IS_EMPTY || !is_swept);
    REQUIRE(leftovers, sleepers == 0 || vanished != 0)
  END;
  REQUIRE(lost_wakeup, !IS_STUCK || finished == EVERYBODY || HINT_IS_STALE(EVERYBODY) || NEEDS_DEADLINE)
}

/* Sets `has_slept` unless a signal ended the sleep. */
inline sleep_in(queue) {
  SET(queue, ME);
  WHEN(form == TIMED) SET(has_deadline, ME) END;
  check_progress();
  STEP_WHEN(!HAS(queue, ME) || form == TIMED || OPTION(signals) || form == VANISHING ||
            (HAS(has_grace, ME) && OPTION(slow)) || HINT_IS_STALE(ME));
  WHEN(HAS(queue, ME) && HINT_IS_STALE(ME) && HAS(on_count, ME)) SET(is_late, ME); owed = 0 END;
  if
  :: !HAS(queue, ME) || form == TIMED || HAS(has_grace, ME) -> has_slept = true
  :: HAS(queue, ME) && OPTION(signals)
  :: form == VANISHING -> SET(vanished, ME)
  fi;
  CLEAR(queue, ME);
  CLEAR(has_grace, ME);
  CLEAR(has_deadline, ME)
}

inline wake_writer() {
  TOUCH;
  WHEN(HAS(readers, WRITER_ASLEEP)) CLEAR(readers, WRITER_ASLEEP); STEP; on_count = 0 END
}

inline wake_readers() {
  TOUCH;
  WHEN(HAS(key, READERS_ASLEEP)) CLEAR(key, READERS_ASLEEP); TOUCH; has_current_writes = 0; STEP; on_writes = 0 END
}

/* The mutex's kSleeping may be wrong in either direction, and so may its count of the writers that it woke, unless that
 * is more than there are. */
inline write_unlock() {
  do
  :: TOUCH;
     WHEN(!HAS(key, READERS_ASLEEP) || (has_sleepers && BUG(overlooks_late_readers))) break END;
     CLEAR(key, READERS_ASLEEP);
     has_sleepers = true;
     WHEN(!BUG(raises_writes_late)) TOUCH; has_current_writes = 0 END
  od;
  wakes = has_sleepers;
  if
  :: OPTION(prefer_writers) ->
     key = (key & WAS_READ) | WRITER_IS_NEXT | (has_sleepers && !BUG(forgets_deferred_readers) -> READERS_ASLEEP : 0);
     if :: on_mutex != 0 || BUG(defers_to_nobody) -> wakes = false :: true fi
  :: !OPTION(prefer_writers) && HAS(key, WRITER_IS_NEXT) -> key = key & (WAS_READ | WRITER_IS_NEXT)
  :: OPTION(prefer_writers) || !HAS(key, WRITER_IS_NEXT) ->
     key = (key & WAS_READ) | (sleepers != 0 -> OPEN : 0);
     WHEN(HAS(readers, CLOSED) && sleepers != 0 && !OPTION(signals)) SET(owed, on_writes & ~has_deadline) END
  fi;
  SET(released, unlocking & ME);
  WHEN(has_sleepers && BUG(raises_writes_late)) TOUCH; has_current_writes = 0 END;
  has_sleepers = false;
  WHEN(wakes) wakes = false; STEP; on_writes = 0 END
}
