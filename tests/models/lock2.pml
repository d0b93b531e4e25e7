/* <lock2/detail/key.h>, lib/mutex/lock2.cpp and lib/policy/turnstile.cpp, for mutex.pml and cond.pml.
 *
 * A spinner takes the mutex only where the look before a sleep would, so a spin is just a thread that is not scheduled.
 *
 * Options     buffer       An unlock's plain store may stay in a store buffer.
 *             reserves     Spinners may ask for the mutex, and any unlock that is allowed to hand it off may do so.
 *             starves      With `reserves`, any waiter that has been woken may be starving.
 *             turnstile    Any thread that is allowed to go to the turnstile may do so.
 *             impatient    The turnstile's timer may end at any time, and a thread may take the lead over.
 *             signals      A signal handler may interrupt one sleep of each thread.
 *             hosted       See park.pml. */
#include "park.pml"

#define HELD 1
#define SLEEPING 2
#define ASKED 4
#define HAND_OFF 8
#define URGENT 12
#define STARVING 16
#define CROWD 32
#define key word[KEY]
#define CLAIM (key & URGENT)

#define LOCK2_LOCALS               \
  byte how, value, carried, right; \
  bit holds, is_timed, has_napped, is_starving, raised_starving, leads, may_be_interrupted = OPTION(signals)

/* Sets of threads. */
byte watching, alerted;  /* Unlocks that have read the alerts, and those whose reading is out of date. */
byte napping, in_grace;  /* Sleepers with the timer kNap or kGrace. */
byte young;              /* Naps that began while the present store was buffered, and so outlast it. */

byte buffered_by = NOBODY;

/* For the properties. */
byte holders;
bit mutex_is_freed;
bit was_unseen;   /* The unlock whose store is buffered has seen no alert. */
bit was_missed;   /* Such a store has overwritten the flag, and nobody has raised it since. */
bit may_be_stale; /* A waiter that gave up or was starving has left, and so may have left a claim. */
byte walkers;     /* Leaders that walked straight through the turnstile past a hand-off, and so got no right. */

#define CARRIES_FLAG HAS(carried, SLEEPING)
#define GAIN_RIGHT(level) WHEN(OPTION(reserves) && right < level) right = level; CLEAR(walkers, ME) END
#define TOUCH STEP; REQUIRE(use_after_free, !mutex_is_freed)
#define FENCE WHEN(buffered_by == me) drain() END

inline drain() {
  was_missed = was_missed || (was_unseen && HAS(key, SLEEPING));
  key = 0; buffered_by = NOBODY; young = 0; was_unseen = false
}

inline raise_flag() { SET(key, SLEEPING); was_missed = false }

inline take() {
  key = key & ~URGENT | HELD | carried & CROWD;
  WHEN(CARRIES_FLAG && !BUG(takes_without_the_flag)) raise_flag() END;
  REQUIRE(exclusion, holders == 0);
  SET(holders, ME);
  holds = true
}

/* The turnstile's word is its state, and above that the latest leader. */
#define OPEN 0
#define LED 1
#define QUEUED 2
#define PASSED 3
#define STATE (word[TURNSTILE] & 3)
#define SET_STATE(state) word[TURNSTILE] = (state == OPEN -> OPEN : word[TURNSTILE] & ~3 | state)
#define STILL_LEADS (STATE != OPEN && word[TURNSTILE] >> 2 == me)

inline lead() {
  word[TURNSTILE] = me << 2 | (STATE == OPEN || BUG(leader_forgets_the_queue) -> LED : QUEUED);
  leads = true
}

inline enter_turnstile() {
  do
  :: TOUCH;
     WHEN(STATE == OPEN || (how == WOKEN && STATE == PASSED)) lead() END;
     WHEN(leads || how != CHANGED) break END;
     WHEN(STATE == LED) SET_STATE(QUEUED) END;
     value = word[TURNSTILE];
     STEP; announce(TURNSTILE);
     sleep(TURNSTILE, word[TURNSTILE] == value, OPTION(impatient));
     value = 0
  od
}

inline open_turnstile() {
  WHEN(leads)
    TOUCH;
    leads = STILL_LEADS && STATE >= QUEUED;
    WHEN(STILL_LEADS) SET_STATE(OPEN) END;
    WHEN(leads) wake_threads(TURNSTILE, !BUG(opens_for_one)) END;
    leads = false
  END
}

/* Leaves `leads` set if it found nobody to pass the lead to. */
inline leave_turnstile() {
  WHEN(leads)
    TOUCH;
    leads = STILL_LEADS && STATE == QUEUED;
    WHEN(STILL_LEADS) SET_STATE((STATE == LED -> OPEN : PASSED)) END;
    WHEN(leads) wake_threads(TURNSTILE, false); leads = chosen == 0 && !BUG(passes_to_nobody) END
  END
}

#define EXPIRED 255  /* For `how`: the deadline has ended the sleep, not a timer. */
#define HAS_FIBERS (BUG(sees_only_sleeping_fibers) -> line[KEY] != 0 : has_had_fibers)
#define TIMER_MAY_END (HAS(in_grace | (napping & ~young), ME))

/* prepare_sleep, the sleep, and woke. Leaves `how` as TIMED_OUT if the deadline has passed. */
inline sleep_on_key() {
  WHEN(!HAS(key, SLEEPING) && !BUG(raiser_does_not_carry))
    WHEN(!HAS(key, STARVING)) SET(carried, SLEEPING) END;
    has_napped = false
  END;
  raise_flag();
  WHEN(is_starving) SET(key, STARVING); raised_starving = true END;
  WHEN(HAS(key, HELD))
    WHEN(CLAIM < HAND_OFF) CLEAR(key, URGENT) END;
    if :: OPTION(reserves) && CLAIM == 0 -> SET(key, URGENT); value = URGENT :: value = HAND_OFF fi;
    WHEN(!IS_FIBER || !BUG(fiber_gets_no_right)) GAIN_RIGHT(value) END
  END;
  value = key;
  STEP;
  WHEN(!BUG(no_alert)) alerted = watching END;
  STEP;
  if
  :: !HAS(value, HELD) -> WHEN(!BUG(no_grace)) SET(in_grace, ME) END
  :: else ->
     WHEN((CARRIES_FLAG || leads || (!IS_FIBER && HAS_FIBERS)) && !has_napped && !BUG(no_nap))
       SET(napping, ME);
       WHEN(buffered_by != NOBODY) SET(young, ME) END
     END
  fi;
  announce(KEY);
  sleep(KEY, key == value, (is_timed || TIMER_MAY_END));

  if
  :: how == TIMED_OUT && is_timed -> how = EXPIRED
  :: how != TIMED_OUT || TIMER_MAY_END
  fi;
  has_napped = how == TIMED_OUT && HAS(napping & ~young, ME);
  WHEN(how == WOKEN && !BUG(woken_does_not_carry)) SET(carried, SLEEPING) END;
  WHEN(how == WOKEN) GAIN_RIGHT(HAND_OFF) END;
  WHEN(how >= TIMED_OUT && how != EXPIRED) GAIN_RIGHT(URGENT) END;
  WHEN(how == TIMED_OUT && !HAS(key, HELD)) CLEAR(key, STARVING) END;
  if :: how == WOKEN && OPTION(starves) -> is_starving = true :: skip fi;
  how = (how == EXPIRED -> TIMED_OUT : CHANGED);
  CLEAR(napping, ME); CLEAR(in_grace, ME); CLEAR(young, ME);
  value = 0
}

inline give_up() {
  how = CHANGED;
  leave_line(KEY);
  WHEN(how == WOKEN) SET(carried, SLEEPING) END;
  TOUCH;
  if
  :: !HAS(key, HELD) -> take()
  :: else ->
     TOUCH;
     may_be_stale = OPTION(reserves);
     WHEN(HAS(key, HELD)) CLEAR(key, URGENT | (raised_starving -> STARVING : 0)) END;
     WHEN(CARRIES_FLAG)
       value = 0;
       WHEN(!BUG(leaves_in_silence))
         wake_fibers(KEY, false); value = chosen;
         wake_threads(KEY, false); value = value | chosen
       END;
       WHEN(value == 0)
         TOUCH;
         WHEN(HAS(key, HELD) && !BUG(leaves_the_flag_up)) CLEAR(key, SLEEPING | STARVING); was_missed = false END;
         WHEN(!BUG(leaves_in_silence)) unpark(KEY, false) END
       END;
       value = 0
     END
  fi
}

/* Sets `holds`, unless `is_timed`. The first look stands for the speculative CAS too. */
inline lock2() {
  FENCE;
  if
  :: OPTION(turnstile) && !IS_FIBER && !is_timed ->
     if :: skip -> enter_turnstile() :: OPTION(impatient) -> how = TIMED_OUT fi;
     WHEN(how >= TIMED_OUT && !leads) TOUCH; WHEN(STATE != OPEN) lead() END END;
     if :: how == CHANGED && CLAIM == HAND_OFF -> SET(walkers, ME) :: skip -> GAIN_RIGHT(HAND_OFF) fi;
     how = CHANGED;
     if :: skip -> leave_turnstile(); open_turnstile() :: skip fi
  :: skip
  fi;
  do
  :: TOUCH;
     if
     :: !HAS(key, HELD) && (CLAIM <= ASKED || CLAIM <= right) ->
        WHEN(BUG(takes_without_cas)) STEP END;
        take();
        WHEN(raised_starving) CLEAR(key, STARVING) END;
        break
     :: else ->
        if
        :: OPTION(reserves) && HAS(key, HELD) && CLAIM == 0 -> SET(key, ASKED)
        :: is_timed -> how = TIMED_OUT
        :: skip -> sleep_on_key(); WHEN(has_napped) open_turnstile() END
        fi;
        WHEN(how == TIMED_OUT) give_up(); break END
     fi
  od;
  may_be_stale = may_be_stale || is_starving;
  CLEAR(walkers, ME);
  how = CHANGED; carried = 0; right = 0; has_napped = false; is_starving = false; raised_starving = false;
  is_timed = false;
  leave_line(KEY);
  WHEN(how == WOKEN) TOUCH; raise_flag(); how = CHANGED END;
  WHEN(holds) leave_turnstile() END;
  open_turnstile()
}

/* lock2_key_release, or else unlock2. `value` has the flags whose sleepers are to be woken. */
inline unlock2() {
  STEP;
  WHEN(!BUG(reads_the_alerts_late)) SET(watching, ME) END;
  TOUCH;
  if
  :: key == HELD ->
     WHEN(BUG(reads_the_alerts_late)) STEP; SET(watching, ME) END;
     TOUCH;
     CLEAR(holders, ME);
     if :: OPTION(buffer) -> buffered_by = me :: else -> key = 0 fi;
     STEP;
     value = (HAS(alerted, ME) -> SLEEPING : 0);
     WHEN(buffered_by == me) was_unseen = value == 0 END;
     CLEAR(watching, ME); CLEAR(alerted, ME);
     WHEN(value && !BUG(wakes_without_a_fence)) FENCE END
  :: key != HELD || OPTION(reserves) ->  /* A checkpoint takes the slow path too. */
     CLEAR(watching, ME); CLEAR(alerted, ME);
     TOUCH;
     CLEAR(holders, ME);
     value = key & (SLEEPING | CROWD) | (CLAIM == URGENT && !BUG(urgent_wakes_one) -> URGENT : 0);
     if
     :: OPTION(reserves) && CLAIM < HAND_OFF && STATE != OPEN && !HAS(key, STARVING) -> key = HAND_OFF
     :: key = (HAS(key, STARVING) && HAS(key, SLEEPING) -> HAND_OFF | STARVING : CLAIM)
     fi;
     WHEN(BUG(touches_after_release)) TOUCH END
  fi;
  holds = false;
  WHEN(HAS(value, SLEEPING)) unpark(KEY, HAS(value, URGENT)) END;
  WHEN(HAS(value, CROWD)) STEP; choose(queue[CROWD_QUEUE], false) END;
  value = 0
}

/* When no thread can run, nobody may be asleep for the mutex. There are two exceptions, in each of which a sleeper must
 * have the timer for it. A deadline is no excuse, nor is the turnstile's timer. */
#define IS_QUIET (IDLE == EVERYBODY && buffered_by == NOBODY)
#define SLEEPS_FOR_MUTEX HAS(asleep, queue[KEY] | queue[TURNSTILE] | queue[CROWD_QUEUE] | line[KEY])
#define NEEDS_NAP (was_missed && HAS(napping, asleep))
#define NEEDS_GRACE (CLAIM >= HAND_OFF && HAS(in_grace, asleep) && (may_be_stale || FIBER_IS_STOPPED || walkers != 0))

active proctype machine() {
end:
  do
  :: d_step { buffered_by != NOBODY; drain() }
  :: d_step { IS_QUIET && SLEEPS_FOR_MUTEX && !NEEDS_NAP && !NEEDS_GRACE; REQUIRE(lost_wakeup, false) }
  od
}
