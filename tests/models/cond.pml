/* lib/cond.cpp and lib/preload/cond.cpp, over the mutex of lock2.pml, whose options apply here too.
 *
 * Operations  w, f    A thread, or a fiber, waits once.
 *             W, F    The same with a deadline, which may pass at any time.
 *             c       A thread waits, and may be cancelled before, in or after its sleep.
 *             o       A thread waits with some other lock.
 *             x       A thread waits, and then frees the condition.
 *             s, b    Signal or broadcast without the mutex.
 *             S, B    The same with the mutex.
 *             R       As B, and then overwrite the condition with an idle copy, as an init or a restore does.
 *             l       Lock and unlock the mutex.
 * Options     spins       A waiter that is alone spins first.
 *             collides    Another condition's spinner may take its Spot.
 *             forgets     Any waiter may take the place of one that timed out, and so not count itself.
 *
 * Any broadcast that is allowed to requeue may do so, however few wait. Only `l`, and a waiter that retakes the mutex,
 * contend for it. The other operations come when it is free. */
#define IS_FIBER (OPERATION == 'f' || OPERATION == 'F')
#include "harness.pml"
#include "lock2.pml"

#define signals word[SIGNALS]
byte waiters;
bit is_single, has_deadlines, has_many_locks, is_requeue_target;

/* The Spot holds the value that a spinner waits on, or 0. */
byte spot;
bit spot_is_signalled;

/* A new batch starts at random. The model takes that to mean a value that has not been used. */
byte highest;

/* For the properties. */
bit is_freed;
byte waiting;   /* The set that has released the mutex, and whose wait has not ended. */
byte eligible;  /* Those of them that were waiting when a signal began, */
byte owed;      /* how many of those have to wake, */
byte all_owed;  /* and those that were waiting when a broadcast began. */
byte reached;   /* Those that a broadcast has requeued. */

#define TOUCH_CONDITION STEP; REQUIRE(use_after_free, !is_freed)
#define SIZE(set) ((set & 1) + (set >> 1 & 1) + (set >> 2 & 1) + (set >> 3 & 1) + (set >> 4 & 1))
#define LIMIT_OWED owed = (owed > SIZE(eligible) -> SIZE(eligible) : owed)
#define IS_BROADCAST (OPERATION != 's' && OPERATION != 'S')
#define HAS_KEY (OPERATION != 'o' && !IS_FIBER)

#define NOTE_HIGHEST highest = (signals > highest -> signals : highest)

inline end_batch() { waiters = 0; is_single = false; has_deadlines = false }

inline signal() {
  TOUCH_CONDITION;
  if :: IS_BROADCAST -> SET(all_owed, waiting) :: else -> SET(eligible, waiting); owed++; LIMIT_OWED fi;
  WHEN(waiters != 0)
    seen = signals;
    tries_the_spot = is_single;
    if
    :: IS_BROADCAST && (!has_deadlines || BUG(requeues_deadlines)) && (!has_many_locks || BUG(requeues_other_locks)) ->
       requeues = true
    :: skip
    fi;
    signals++; NOTE_HIGHEST;
    waiters--;
    wakes_all = IS_BROADCAST || (waiters == 0 && !BUG(last_signal_wakes_one));
    WHEN(IS_BROADCAST || waiters == 0) end_batch() END;
    WHEN(BUG(touches_after_the_signal)) TOUCH_CONDITION END;

    WHEN(tries_the_spot)
      STEP;
      tries_the_spot = (spot == seen && !spot_is_signalled) || BUG(trusts_the_spinner);
      spot_is_signalled = spot_is_signalled || (tries_the_spot && spot == seen)
    END;
    WHEN(!tries_the_spot)
      wake_fibers(SIGNALS, wakes_all);
      WHEN(requeues && !BUG(marks_no_target)) STEP; is_requeue_target = true END;
      WHEN(requeues) STEP; requeues = signals == seen + 1 || BUG(requeues_without_compare) END;
      if
      :: requeues ->
         choose(queue[SIGNALS], false);
         SET(queue[CROWD_QUEUE], queue[SIGNALS]); SET(reached, queue[SIGNALS] & all_owed); queue[SIGNALS] = 0
      :: else -> wake_threads(SIGNALS, wakes_all)
      fi
    END;
    seen = 0; tries_the_spot = false; requeues = false; wakes_all = false
  END
}

/* CondWait's constructor. Sets `spins`. */
inline count_in() {
  WHEN(IS_FIBER) STEP; announce(SIGNALS) END;
  TOUCH_CONDITION;
  is_single = waiters == 0 && !IS_FIBER || (is_single && BUG(stays_single));
  spins = waiters == 0 && !IS_FIBER && OPTION(spins);
  if
  :: waiters == 0 -> signals = (BUG(batch_starts_in_place) -> signals : highest) + 1; NOTE_HIGHEST; waiters++
  :: waiters != 0 -> waiters++
  :: waiters != 0 && OPTION(forgets) -> skip
  fi;
  has_many_locks = has_many_locks || OPERATION == 'o';
  has_deadlines = has_deadlines || OPERATION == 'W' || OPERATION == 'F';
  seen = signals;
  WHEN(spins) STEP; spot = seen; spot_is_signalled = false END
}

#define MAY_CANCEL if :: OPERATION == 'c' -> is_cancelled = true :: skip fi

/* From the release of the mutex to the end of the wait. Sets `carried`. */
inline spin_or_sleep() {
  how = INTERRUPTED;
  WHEN(spins)
    STEP;
    if :: OPTION(collides) -> spot = 0; spot_is_signalled = false :: skip fi;
    WHEN(spot == seen && spot_is_signalled) how = CHANGED END;
    WHEN(spot == seen && !BUG(leaves_its_token)) spot = 0; spot_is_signalled = false END;
    spins = false
  END;
  MAY_CANCEL;
  do
  :: how == INTERRUPTED && !is_cancelled ->
     WHEN(!IS_FIBER)
       STEP; FENCE;
       announce(SIGNALS)
     END;
     sleep(SIGNALS, (IS_FIBER || signals == seen), (OPERATION == 'W' || OPERATION == 'F' || OPERATION == 'c'));
     has_slept = OPERATION == 'c';
     if :: OPERATION == 'c' && how == TIMED_OUT -> is_cancelled = true :: else -> MAY_CANCEL fi;
     WHEN(HAS_KEY && is_requeue_target && (is_cancelled -> how != CHANGED && !BUG(cancel_drops_the_flag) : how == WOKEN))
       carried = (BUG(retakes_without_the_flag) -> 0 : CROWD)
     END
  :: else -> break
  od;
  leave_line(SIGNALS);

  /* A deadline may end a wait that a broadcast has yet to reach, but not one that it has requeued. */
  WHEN(how == TIMED_OUT && !is_cancelled) REQUIRE(false_timeout, !HAS(reached, ME)) END;
  WHEN(how != TIMED_OUT && !is_cancelled && owed > 0) owed-- END;
  CLEAR(waiting, ME); CLEAR(eligible, ME); CLEAR(all_owed, ME); CLEAR(reached, ME);
  LIMIT_OWED;
  WHEN(is_cancelled && has_slept && !BUG(cancel_swallows_a_signal) && (signals != seen || !BUG(cancel_compares_first)))
    unpark(SIGNALS, false)
  END;
  how = CHANGED; seen = 0; is_cancelled = false; has_slept = false
}

#define IS_ONE_OF(a, b, c) (OPERATION == a || OPERATION == b || OPERATION == c)
#define SIGNALS_WITH_MUTEX IS_ONE_OF('S', 'B', 'R')

proctype thread(byte me) {
  LOCK2_LOCALS;
  byte done, seen;
  bit spins, is_cancelled, has_slept, tries_the_spot, requeues, wakes_all;
  atomic {
    do
    :: OPERATION == 0 -> break
    :: else ->
       WHEN(!IS_ONE_OF('s', 'b', 'l') && OPERATION != 'o')
         FENCE;
         STEP_WHEN(!HAS(key, HELD));
         take()
       END;
       if
       :: OPERATION == 's' || OPERATION == 'b' || SIGNALS_WITH_MUTEX ->
          FENCE;
          signal();
          WHEN(OPERATION == 'R') STEP; signals = 0; has_many_locks = false; end_batch() END
       :: OPERATION == 'l' -> lock2()
       :: else ->
          WHEN(!BUG(counts_in_after_the_unlock)) count_in() END;
          SET(waiting, ME);
          WHEN(holds) unlock2() END;
          WHEN(BUG(counts_in_after_the_unlock)) count_in() END;
          spin_or_sleep();
          WHEN(OPERATION != 'o') lock2() END;
          is_freed = is_freed || OPERATION == 'x'
       fi;
       WHEN(holds) unlock2() END;
       done++
    od;
    may_be_interrupted = false;
    SET(finished, ME)
  }
}

/* Waiters that nobody has signalled may sleep for good. */
active proctype observer() {
end:
  do
  :: d_step { started > 0 && IS_QUIET && !SLEEPS_FOR_MUTEX; REQUIRE(lost_wakeup, owed == 0 && all_owed == 0) }
  od
}

init {
  read_scenario();
  run_threads()
}
