/* The rwlock of lib/rwlock, over an ideal mutex. Each inline has the name of the function that it stands for.
 *
 * Operations  r, R, t  Read: with no deadline, with one, or by a try.
 *             w, W, x  Write, in the same three ways.
 *             u, U, y  Take the upgradable lock and upgrade it, in the same three ways.
 *             d        Write, and downgrade to a read.
 *             n        Read, and read again meanwhile.
 *             a, A     Read, and take the upgradable lock meanwhile: with no deadline, or with one.
 *             b        Read, take the upgradable lock, end the read, upgrade, and downgrade.
 *             g, f     Take a read lock and give it away; unlock one that has been given away.
 *             m        Read until every thread with this operation has its read lock.
 *             j        Read, or vanish while asleep, as in a fork or a jump.
 *
 * Options     prefer_readers, prefer_writers   The policy, which is otherwise the fair one.
 *             long_rows   A thread has two entries in the table. With one, its second hold is untracked.
 *             no_room     The first thread has none.
 *             slow        The library's timers may end at any time. Otherwise they do so only for a stale hint.
 *             signals     A sleep may end for no reason.
 *             reused      An earlier lock has left an entry in the table, and all threads are in one group. */
#define SHOW_STATE                                                                                \
  printf(" key %x sleepers %d count %d flags %x groups %x", key, sleepers, COUNT, FLAGS, groups); \
  printf(" untracked %d table", untracked);                                                       \
  printf(" %d %d %d %d %d %d\n", entry[0], entry[1], entry[2], entry[3], entry[4], entry[5])
#include "harness.pml"

#include "rwlock_state.pml"
#include "rwlock_holds.pml"

#define FIRST 0
#define BEFORE_SLEEP 1
#define AFTER_SLEEP 2
#define LAST 3

inline attempt() {
  try_new_hold();
  WHEN(!ok && !OPTION(prefer_writers))
    is_reader();
    WHEN(!ok && OPTION(prefer_readers) && stage != FIRST) read_readers(); has_reader(); forget_readers() END;
    WHEN(ok) try_counted_hold(PAST_WRITER) END
  END
}

inline stop_deferring() {
  TOUCH;
  WHEN(!HAS(key, HELD) || behind_upgrader) CLEAR(key, WRITER_IS_NEXT) END
}

inline leave_sleepers() {
  TOUCH;
  WHEN(sleepers != 0)
    sleepers--;
    WHEN(sleepers == 0 && HAS(key, OPEN) && !BUG(admitted_readers_wake_nobody)) wake_writer() END
  END
}

inline read_writes() { TOUCH; SET(has_current_writes, ME) }

inline park_on_writes() {
  TOUCH;
  WHEN(HAS(has_current_writes, ME)) CLEAR(has_current_writes, ME); sleep_in(on_writes) END
}

/* A spin is a repeat of the first attempt, and adds no state. */
inline read_lock() {
  do
  :: attempt();
     WHEN(stage == AFTER_SLEEP || (stage == BEFORE_SLEEP && ok))
       CLEAR(has_current_writes, ME);
       CLEAR(has_grace, ME);
       behind_upgrader = false;
       leave_sleepers()
     END;
     if
     :: ok || stage == LAST -> break
     :: !ok && stage == BEFORE_SLEEP ->
        park_on_writes();
        WHEN(HAS(vanished, ME)) break END;
        WHEN(has_slept) stop_deferring() END;
        has_slept = false;
        behind_upgrader = false;
        stage = AFTER_SLEEP
     :: !ok && (stage == FIRST || stage == AFTER_SLEEP) && (form == TIMED || form == TRY) ->
        stop_deferring();
        stage = LAST
     :: !ok && (stage == FIRST || stage == AFTER_SLEEP) && form != TRY ->
        WHEN(!BUG(reads_writes_late)) read_writes() END;
        TOUCH;
        if
        :: BARS_READERS ->
           SET(key, READERS_ASLEEP);
           sleepers++;
           behind_upgrader = HAS(key, HELD) && HAS(key, OPEN);
           WHEN(!HAS(key, HELD) || behind_upgrader) SET(has_grace, ME) END;
           WHEN(BUG(reads_writes_late)) read_writes() END;
           stage = BEFORE_SLEEP
        :: else -> CLEAR(has_current_writes, ME); stage = FIRST
        fi
     fi
  od;
  CLEAR(owed, ME);
  stage = FIRST
}

/* With try_to_bar_readers before it. */
inline close_to_readers() {
  TOUCH;
  if
  :: IS_ADMITTING && !BUG(no_admission) -> ok = false
  :: !IS_ADMITTING || OPTION(slow) || HAS(is_late, ME) || BUG(no_admission) ->
     WHEN(HAS(key, OPEN)) CLEAR(key, OPEN); sleepers = 0 END;
     do
     :: read_readers();
        has_reader();
        WHEN(ok) ok = false; break END;
        TOUCH;
        WHEN(READERS_ARE_AS_SEEN)
          WHEN(!BUG(no_write_number)) closings++ END;
          readers = CLOSED;
          groups = closings;
          has_current_writes = 0;
          ok = true;
          WHEN(HAS(seen, CLOSED)) TOUCH; CLEAR(key, WAS_READ) END;
          break
        END
     od;
     forget_readers()
  fi;
  CLEAR(is_late, ME)
}

inline try_to_close() {
  TOUCH;
  ok = !HAS(key, OPEN | WAS_READ);
  WHEN(!ok) close_to_readers() END
}

inline become_upgradable() {
  TOUCH;
  SET(key, OPEN | UPGRADABLE);
  WHEN(!BUG(downgrade_wakes_nobody)) wake_readers() END
}

/* One round of sleep_until_closed, after its try has failed. Sets `gives_way`. */
inline sleep_until_closed() {
  is_barred = !HAS(key, OPEN);
  WHEN(is_barred && BUG(marks_before_the_flag)) mark_a_hold() END;
  TOUCH;
  gives_way = HAS(readers, GIVE_WAY) && !HAS(key, UPGRADABLE) && !BUG(never_gives_way);
  readers = (readers | WRITER_ASLEEP) & ~GIVE_WAY;
  seen = readers;
  WHEN(gives_way && is_barred) TOUCH; SET(key, WRITER_IS_NEXT) END;
  ok = ok || !BUG(marks_before_the_flag) || !is_barred || COUNT != 0;
  WHEN(!gives_way && is_barred && seen < ONE && !BUG(sleeps_on_the_table) && !BUG(marks_before_the_flag))
    mark_a_hold()
  END;
  WHEN(!gives_way && ok)
    ok = false;
    WHEN(OPTION(prefer_readers) && !BUG(keeps_preferred_readers_out)) wake_readers() END;
    WHEN(!is_barred) TOUCH END;
    WHEN(is_barred || IS_ADMITTING)
      TOUCH;
      WHEN(readers == seen)
        seen = 0;
        WHEN(!is_barred) SET(has_grace, ME) END;
        sleep_in(on_count);
        has_slept = false
      END
    END
  END;
  ok = false;
  seen = 0;
  is_barred = false
}

inline wait_for_readers() {
  do
  :: try_to_close();
     if
     :: ok -> break
     :: !ok && form == TRY && stage == FIRST -> mark_a_hold(); WHEN(ok) ok = false; break END; stage = LAST
     :: !ok && (form == TIMED || stage == LAST) -> break
     :: !ok && form != TRY -> sleep_until_closed(); WHEN(gives_way) break END
     fi
  od;
  stage = FIRST
}

inline wait_for_mutex_as_reader() {
  do
  :: TOUCH;
     if
     :: !HAS(key, HELD) -> SET(key, HELD); TOUCH; CLEAR(readers, GIVE_WAY); ok = true; break
     :: HAS(key, HELD) && form == TIMED ->
        WHEN(BUG(withdraws_every_request)) CLEAR(readers, GIVE_WAY) END;
        ok = false;
        break
     :: HAS(key, HELD) ->
        read_writes();
        TOUCH;
        WHEN(HAS(key, HELD))
          SET(key, READERS_ASLEEP);
          TOUCH;
          SET(readers, GIVE_WAY);
          wake_writer();
          park_on_writes();
          has_slept = false
        END;
        CLEAR(has_current_writes, ME)
     fi
  od
}

/* A waiter that gives up takes the mutex if it is free. */
inline wait_for_mutex() {
  TOUCH;
  WHEN(HAS(key, HELD) && form != TRY)
    SET(on_mutex, ME);
    check_progress();
    STEP_WHEN(!HAS(key, HELD) || form == TIMED);
    CLEAR(on_mutex, ME)
  END;
  ok = !HAS(key, HELD);
  SET(key, HELD)
}

inline end_of_wait_for_mutex_again() {
  TOUCH;
  CLEAR(key, WRITER_IS_NEXT);
  WHEN(!ok && !BUG(leaves_readers_deferring)) TOUCH; has_current_writes = 0; STEP; on_writes = 0 END
}

/* An operation is a string of calls, which `thread` interprets. A digit sets the form of the calls that follow, and a
 * call that fails goes on at the next dot. The calls are r read_lock, - read_unlock, w write_lock, x write_unlock,
 * u upgradable_lock, U upgrade, d become_upgradable and h add_hold. */
#define MAX_CALLS 32
hidden byte calls[MAX_THREADS * MAX_CALLS];
#define CALL calls[me * MAX_CALLS + done]

inline expand_operations() {
  c_code {
    const char *meaning[128] = {
        ['r'] = "0r-.",     ['R'] = "1r-.",      ['t'] = "2r-.",
        ['w'] = "0wx.",     ['W'] = "1wx.",      ['x'] = "2wx.",
        ['u'] = "0uUx.",    ['U'] = "1uUx.",     ['y'] = "2uUx.",
        ['a'] = "0rux.-.",  ['A'] = "0r1ux.-.",  ['b'] = "0ru-Udhx-.",
        ['d'] = "0wdhx-.",  ['n'] = "0rr--.",    ['m'] = "0rm-.",
        ['g'] = "0rg.",     ['f'] = "f-.",       ['j'] = "3r-.",
    };
    for (int at = 0; at < MAX_THREADS * MAX_OPERATIONS; at++) {
      if (script[at]) strcat((char *)calls + at / MAX_OPERATIONS * MAX_CALLS, meaning[script[at]]);
      if (script[at] == 'm') meeting |= 1 << at / MAX_OPERATIONS;
    }
  }
}

proctype thread(byte me) {
  byte done, form, stage, seen, seen_groups, own, at, scan, note_at, note_scan;
  bit ok, behind_upgrader, is_barred, gives_way, has_slept, wakes, has_sleepers, was_marked;
  atomic {
    do
    :: CALL == 0 -> break
    :: else ->
       ok = true;
       if
       :: CALL >= '0' && CALL <= '3' -> form = CALL - '0'
       :: CALL == '.' -> skip
       :: CALL == 'r' ->
          read_lock();
          WHEN(ok) REQUIRE(exclusion, !is_written); read_holds++ END
       :: CALL == '-' ->
          STEP;
          read_holds--;
          SET(unlocking, ME);
          read_unlock();
          REQUIRE(exclusion, ok)
       :: CALL == 'w' || CALL == 'U' ->
          WHEN(CALL == 'w') wait_for_mutex() END;
          WHEN(gives_way) gives_way = false; end_of_wait_for_mutex_again() END;
          WHEN(ok)
            wait_for_readers();
            if
            :: ok ->
               WHEN(CALL == 'U') TOUCH; CLEAR(key, UPGRADABLE) END;
               REQUIRE(exclusion, !is_written && read_holds == 0);
               REQUIRE(admission, owed == 0 || OPTION(slow));
               is_written = true;
               SET(released, unlocking)
            :: !ok && CALL == 'U' -> become_upgradable(); ok = true
            :: !ok && CALL == 'w' -> write_unlock()
            fi
          END
       :: CALL == 'u' ->
          is_reader();
          if
          :: ok && form != TRY -> wait_for_mutex_as_reader()
          :: else -> wait_for_mutex()
          fi;
          WHEN(ok) become_upgradable() END
       :: CALL == 'd' -> STEP; is_written = false; become_upgradable()
       :: CALL == 'x' -> WHEN(is_written) STEP END; is_written = false; SET(unlocking, ME); write_unlock()
       :: CALL == 'h' ->
          WHEN(!BUG(downgrade_is_unannounced)) TOUCH; SET(key, WAS_READ) END;
          try_counted_hold(ANYWAY);
          read_holds++
       :: CALL == 'g' -> STEP; given++
       :: CALL == 'f' -> SET(on_gift, ME); check_progress(); STEP_WHEN(given != 0); CLEAR(on_gift, ME); given--
       :: CALL == 'm' ->
          SET(met, ME);
          SET(on_meeting, ME);
          check_progress();
          STEP_WHEN(met == meeting);
          CLEAR(on_meeting, ME)
       fi;
       CLEAR(unlocking, ME);
       CLEAR(released, ME);
       WHEN(!gives_way)
         do :: !ok && CALL != '.' -> done++ :: else -> break od;
         done++
       END
    od;
    ok = false;
    form = FOREVER;
    SET(finished, ME);
    check_progress()
  }
}

init {
  read_scenario();
  expand_operations();
  is_swept = !OPTION(reused);
  WHEN(OPTION(reused)) entry[0] = HOLD END;
  run_threads()
}
