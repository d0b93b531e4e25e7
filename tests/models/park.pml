/* lib/park/park.cpp: the kernel's queues with their counts of sleepers, and an ideal line of Ms (see line.pml).
 * A wake-up goes to any sleeper, as it may when priorities differ. The including model defines IS_FIBER. */

#define KEY 0
#define TURNSTILE 1
#define SIGNALS 2
#define CROWD_QUEUE 3
byte word[3];

/* Sets of threads. */
byte queue[4], counted[4], line[3];
byte resumed;  /* Its M has been woken, and it has yet to notice. */
byte asleep, finished;
bit has_had_fibers;

#define SHOW_STATE                                                                           \
  printf(" key %x turnstile %x signals %d", word[KEY], word[TURNSTILE], word[SIGNALS]); \
  printf(" asleep %x napping %x buffered by %d\n", asleep, napping, buffered_by)

/* How a sleep ended. */
#define CHANGED 0
#define WOKEN 1
#define TIMED_OUT 2
#define INTERRUPTED 3

/* With `hosted`, thread 0 is a fiber that runs on thread 1, while that is between operations. */
byte on_host = NOBODY;
#define IS_HOSTED (OPTION(hosted) && me < 2)
#define CAN_RUN (!IS_HOSTED || on_host == NOBODY)
#define RUN WHEN(IS_HOSTED) on_host = me END
#define YIELD WHEN(IS_HOSTED) on_host = NOBODY END
#define FIBER_IS_STOPPED (on_host == 1 && !HAS(finished, BIT(0)))
#define IDLE (asleep | finished | (FIBER_IS_STOPPED -> BIT(0) : 0))

/* Takes any one member out of `set`, or all of them, and leaves them in `chosen`. */
hidden byte chosen;
inline choose(set, all) {
  chosen = set;
  if
  :: all || set == 0 -> set = 0
  :: else -> TAKE_ANY(set); CLEAR(chosen, set)
  fi;
  CLEAR(asleep, chosen)
}

inline wake_fibers(at, all) {
  chosen = 0;
  WHEN(has_had_fibers) STEP; choose(line[at], all); SET(resumed, chosen) END
}

/* Leaves those that it woke in `chosen`. */
inline wake_threads(at, all) {
  STEP;
  if
  :: counted[at] != 0 -> STEP; choose(queue[at], all)
  :: else -> chosen = 0
  fi
}

inline unpark(at, all) {
  wake_fibers(at, all);
  WHEN(chosen == 0 || !BUG(wakes_a_fiber_instead)) wake_threads(at, all) END
}

/* A thread counts itself. A fiber joins the line, unless it still has its M. */
inline announce(at) {
  if
  :: IS_FIBER -> WHEN(!HAS(resumed, ME)) SET(line[at], ME) END; has_had_fibers = true
  :: else -> SET(counted[at], ME)
  fi
}

/* Sets `how`. A fiber that times out stays in the line. */
inline sleep(at, is_unchanged, may_time_out) {
  STEP;
  how = CHANGED;
  WHEN(is_unchanged || BUG(sleeps_without_compare))
    WHEN(!HAS(resumed, ME)) SET(asleep, ME) END;
    if
    :: IS_FIBER ->
       YIELD;
       STEP_WHEN(CAN_RUN && (HAS(resumed, ME) || may_time_out));
       RUN;
       if
       :: HAS(resumed, ME) -> CLEAR(resumed, ME); how = WOKEN
       :: may_time_out -> how = TIMED_OUT
       fi
    :: else ->
       SET(queue[at], ME);
       STEP_WHEN(!HAS(asleep, ME) || may_time_out || may_be_interrupted);
       if
       :: !HAS(asleep, ME) -> how = WOKEN
       :: HAS(asleep, ME) && may_time_out -> how = TIMED_OUT
       :: HAS(asleep, ME) && may_be_interrupted -> how = INTERRUPTED; may_be_interrupted = false
       fi
    fi;
    CLEAR(asleep, ME)
  END;
  d_step { for (i : KEY .. CROWD_QUEUE) { CLEAR(queue[i], ME); CLEAR(counted[i], ME) }; skip }
}

/* Parking::leave. Sets `how` to WOKEN if that consumed a wake-up. */
inline leave_line(at) {
  WHEN(HAS(line[at] | resumed, ME))
    STEP;
    WHEN(HAS(resumed, ME) && !BUG(fiber_drops_a_wakeup)) how = WOKEN END;
    CLEAR(line[at], ME);
    CLEAR(resumed, ME)
  END
}
