/* The semaphore of lib/semaphore.cpp. It starts with no permits.
 *
 * Operations  a, A, t  Take a permit: with no deadline, with one, or by a try.
 *             p, P     Release one permit, or two.
 *
 * Options     impatient   A waiter raises `hands_off` after its first loss. Otherwise none does.
 *             slow        kGrace may run out at any time. Otherwise it does so only for a stale hint.
 *             signals     A sleep may end for no reason.
 *             ms          Waiters sleep on Ms, which are in the line before they last look at the count.
 *             forked      A waiter that no longer exists is counted, and has raised `hands_off`. */
#define SHOW_STATE printf(" permits %d sleepers %d hands_off %d queue %x\n", permits, sleepers, hands_off, queue)
#include "harness.pml"

byte permits, sleepers;
bit hands_off;
#define IS_OPEN_TO_NEWCOMERS (permits > (hands_off -> sleepers : 0))

/* Sets of threads. */
byte queue;      /* A wake-up can find them. */
byte asleep;     /* In the queue or just woken, with no step left to take before the sleep. */
byte has_grace;  /* Their sleep has this timer. */
byte asking;     /* They have raised `hands_off`, and still wait. */
byte finished;

/* For the properties. */
byte unclaimed;  /* The permits that were released, less those with which a call has returned. */
byte releasing;  /* Their permits are there, so the semaphore may have been freed. */

#define TOUCH STEP; REQUIRE(use_after_free, !HAS(releasing, ME))
#define HINT_IS_STALE (asking == 0 && permits != 0)

/* For a thread that blocks or finishes. */
inline check_progress() {
  WHEN(((queue & asleep) | finished) == EVERYBODY)
    REQUIRE(lost_wakeup, permits == 0 || queue == 0 || (HAS(has_grace, queue) && HINT_IS_STALE));
    REQUIRE(leftovers, permits == unclaimed);
    REQUIRE(leftovers, queue != 0 || OPTION(forked) || (sleepers == 0 && !hands_off))
  END
}

inline leave_line() {
  WHEN(has_m) STEP; CLEAR(queue, ME); has_m = false END
}

/* Sets `is_over`, and `has_permit`. */
inline try_to_end(gives_up) {
  WHEN(!BUG(leaves_line_late)) leave_line() END;
  TOUCH;
  has_permit = permits != 0 && !(gives_up && BUG(leaves_permit));
  is_over = has_permit || gives_up;
  WHEN(is_over)
    permits = permits - has_permit;
    WHEN(has_permit || !BUG(stays_counted)) sleepers = sleepers - is_counted END;
    WHEN(ends_hand_off || (gives_up && has_permit)) hands_off = false END;
    CLEAR(asking, ME);
    WHEN(BUG(leaves_line_late)) leave_line() END
  END
}

inline sleep_and_wake() {
  SET(asleep, ME);
  WHEN(asleep_on != 0 && !BUG(no_grace)) SET(has_grace, ME) END;
  check_progress();
end:
  STEP_WHEN(!HAS(queue, ME) || OPERATION == 'A' || OPTION(signals) ||
            (HAS(has_grace, ME) && (OPTION(slow) || HINT_IS_STALE)));
  CLEAR(asleep, ME);
  if
  :: !HAS(queue, ME) -> has_m = false; has_lost = OPTION(impatient)
  :: HAS(queue, ME) && (OPTION(signals) || !HAS(has_grace, ME))
  :: HAS(queue, ME) && HAS(has_grace, ME) -> is_late = true
  :: HAS(queue, ME) && OPERATION == 'A' -> has_expired = true
  fi;
  CLEAR(has_grace, ME);
  WHEN(!OPTION(ms)) CLEAR(queue, ME) END;
  WHEN(is_late) is_late = false; TOUCH; WHEN(permits != 0) ends_hand_off = true END END
}

/* SemaphoreWait::step and its caller. The tries before it are its first round. */
inline acquire() {
  do
  :: is_over -> break
  :: else ->
     TOUCH;
     if
     :: (has_slept && !BUG(always_a_newcomer) -> permits != 0 : IS_OPEN_TO_NEWCOMERS) -> try_to_end(false)
     :: else ->
        if
        :: OPERATION == 'A' -> try_to_end(true)
        :: !has_expired ->
           WHEN(!is_counted && !BUG(counts_itself_late)) sleepers++ END;
           WHEN(has_lost) hands_off = true; SET(asking, ME) END;
           ends_hand_off = has_lost;
           asleep_on = permits;
           WHEN(OPTION(ms) && (!has_m || BUG(rejoins_when_woken))) STEP; SET(queue, ME); has_m = true END;
           TOUCH;
           WHEN(!is_counted && BUG(counts_itself_late)) ok = permits == asleep_on; TOUCH; sleepers++ END;
           is_counted = true;
           WHEN(permits == asleep_on || ok)
             WHEN(!OPTION(ms)) SET(queue, ME) END;
             sleep_and_wake()
           END;
           ok = false;
           asleep_on = 0;
           has_slept = has_slept || !has_expired
        fi
     fi
  od
}

#define ADDED (OPERATION == 'P' -> 2 : 1)

inline release() {
  TOUCH;
  wakes = (permits < sleepers && (permits == 0 || !BUG(wakes_only_from_zero)) -> ADDED : 0);
  permits = permits + ADDED;
  unclaimed = unclaimed + ADDED;
  SET(releasing, ME);
  WHEN(BUG(looks_after_release)) TOUCH END;
  WHEN(wakes != 0)
    STEP;
    do
    :: wakes != 0 && queue != 0 -> TAKE_ANY(queue); wakes = (BUG(wakes_one_for_many) -> 0 : wakes - 1)
    :: else -> break
    od
  END;
  wakes = 0;
  CLEAR(releasing, ME)
}

proctype thread(byte me) {
  byte done, asleep_on, wakes;
  bit is_counted, has_slept, has_lost, ends_hand_off, is_late, has_expired, is_over, has_permit, has_m, ok;
  atomic {
    do
    :: OPERATION == 0 -> break
    :: else ->
       if
       :: OPERATION == 'p' || OPERATION == 'P' -> release()
       :: OPERATION == 't' ->
          TOUCH;
          has_permit = permits != 0;
          WHEN(has_permit && !IS_OPEN_TO_NEWCOMERS) hands_off = false END;
          permits = permits - has_permit
       :: OPERATION == 'a' || OPERATION == 'A' -> acquire()
       fi;
       REQUIRE(exclusion, unclaimed >= has_permit);
       unclaimed = unclaimed - has_permit;
       is_counted = false; has_slept = false; has_lost = false; ends_hand_off = false;
       has_expired = false; is_over = false; has_permit = false;
       done++
    od;
    SET(finished, ME);
    check_progress()
  }
}

init {
  read_scenario();
  sleepers = OPTION(forked);
  hands_off = OPTION(forked);
  run_threads()
}
