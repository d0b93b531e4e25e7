/* The wait loop and its gates: lib/core/lock.hpp and presence.hpp, lib/mutex.hpp and lib/rwlock/lock.cpp. */

#define WRITE 0
#define UPGRADE 1
#define READ 2
#define READ_UPGRADABLE 3
#define READS (gate >= READ)
#define WAKES_ALL (gate != WRITE)

#define NEWCOMER 0
#define WOKEN 1
#define ANY 2

#define ABSENT 0
#define SPINNER 1
#define DEEP_SLEEPER 2
#define NAPPER 3
#define FIRST_SLEEPER 4

#define POLLING 0
#define LAST_LOOK 1
#define GIVING_UP 2

#define NO_TIMER 0
#define NAP 1
#define GRACE 2

#define PREFERS_READERS (OPTION(mutex) || OPTION(prefer_readers) || OPERATION == 'n')
#define AWAITS_A_WRITE(rank) (rank == NEWCOMER || (OPTION(prefer_writers) && rank != WOKEN) || HAS(same_releases, ME))
#define BARS(rank) (HAS(seen_flags, WRITER_WAITS) && !PREFERS_READERS && AWAITS_A_WRITE(rank))
#define BARRED BARS(rank)
#define DEMAND (READS || PREFERS_READERS || seen_holder == LOCKED -> 0 : WRITER_WAITS)

/* Gate::access. */
#define READ_BLOCKED (HAS(seen_holder, LOCKED | (gate == READ -> 0 : UPGRADABLE)) || (BARRED && IS_HELD(seen_holder)))
#define UPGRADE_BLOCKED (seen_readers != 1 || (HAS(seen_holder, SLOTS) && !BUG(upgrade_ignores_slots)))
#define BLOCKED (READS -> READ_BLOCKED : (gate == UPGRADE -> UPGRADE_BLOCKED : IS_HELD(seen_holder)))
#define KEPT (HAS(seen_holder, HANDED_OFF) && rank == NEWCOMER && !(READS && PREFERS_READERS))
#define WITHHELD ((READS -> BARRED : seen_holder == FOR_READERS) -> rank != ANY : KEPT)

#define HAS_FIRST_SLEEPER (OPTION(mutex) || (gate == WRITE && BUG(any_writer_sleeps_first)))
#define SLEEP_FLAG (WAKES_ALL -> READERS_SLEEPING : SLEEPING)
#define DEEP_FLAG (WAKES_ALL -> READERS_DEEP : DEEP)
#define SLEEPS_ON_FLAGS ((WAKES_ALL || is_first) && timer != NO_TIMER)
#define LEAVE_QUEUE CLEAR(on_key, ME); CLEAR(on_flags, ME)
#define JOIN_QUEUE LEAVE_QUEUE; if :: SLEEPS_ON_FLAGS -> SET(on_flags, ME) :: else -> SET(on_key, ME) fi

/* The first half of Presence::become. A returned ticket passes over those ahead of it. */
inline drop_role() {
  if
  :: role == SPINNER && HAS(spinners, ME) ->
     spinners = spinners & EVERYBODY & ~ME;
     same_serving = 0;
     if :: spinners != 0 -> spinners = 0 :: skip fi
  :: role >= DEEP_SLEEPER ->
     WHEN(HAS(same_generation, ME)) sleepers--; nappers = nappers - (role >= NAPPER) END;
     CLEAR(same_generation, ME);
     waking = waking - (waking > 0 && (!unwoken || waking > sleepers));
     WHEN(role == FIRST_SLEEPER) first_sleeps = false END
  :: else
  fi;
  role = ABSENT;
  unwoken = false
}

/* Parking::leave and Presence::leave. */
inline leave() {
  WHEN(HAS(QUEUED, ME)) STEP; LEAVE_QUEUE END;
  WHEN(role != ABSENT && !BUG(keeps_its_ticket)) STEP; drop_role() END
}

inline alert_unlocks() {
  STEP;
  same_parkings = 0;
  needs_nap = needs_nap || buffered
}

inline take() {
  if
  :: READS ->
     WHEN(!IS_HELD(holder))
       holder = SHARED;
       ends_claim = HAS(flags, WRITER_WAITS) && (BARS(WOKEN) || sleepers + spinners == 0);
       WHEN(ends_claim) CLEAR(flags, WRITER_WAITS); first = !HAS(flags, SLEEPING) END;
       unbars = (flags & (READERS_SLEEPING | WRITER_WAITS)) == READERS_SLEEPING
     END;
     WHEN(gate == READ_UPGRADABLE) SET(holder, UPGRADABLE) END;
     readers++
  :: else -> holder = LOCKED; readers = 0; CLEAR(flags, WRITER_WAITS)
  fi;
  acquired = true;
  SET(holding, ME);
  WHEN(ends_claim) FORGET_LOOK; STEP; FORGET_AWAKE; WHEN(first) FORGET_SLEEPERS END END;
  ends_claim = false; first = false
}

/* The start of Wait::spin, for a waiter that chooses to. */
inline may_spin() {
  if
  :: OPTION(spin) && !WAKES_ALL ->
     WHEN(HAS(QUEUED, ME)) STEP; LEAVE_QUEUE END;
     STEP;
     drop_role();
     role = SPINNER;
     SET(spinners, ME);
     phase = (OPTION(mutex) -> LAST_LOOK : POLLING)
  :: OPTION(spin) && gate == UPGRADE -> phase = POLLING
  :: phase = LAST_LOOK
  fi
}

#define MAY_END_EARLY (timed || timer == GRACE || OPTION(signals) || (OPTION(naps) && timer == NAP))

/* Parking::sleep. Sets `rank`, `has_napped` and, at the deadline, `phase`. */
inline park() {
  WHEN(timer != GRACE) SET(asleep, ME) END;
  WHEN(timer == NAP) SET(napping, ME) END;
  if
  :: MAY_END_EARLY -> STEP
  :: else -> !HAS(QUEUED, ME) || (timer == NAP && QUIET)
  fi;
  if
  :: !HAS(QUEUED, ME) -> rank = WOKEN
  :: HAS(QUEUED, ME) && timer != NO_TIMER && !buffered && (timer == GRACE || OPTION(naps) || QUIET) ->
     rank = ANY;
     has_napped = timer == NAP
  :: HAS(QUEUED, ME) && timed -> phase = GIVING_UP
  :: HAS(QUEUED, ME) && OPTION(signals) -> if :: skip :: LEAVE_QUEUE; rank = WOKEN fi
  fi;
  CLEAR(asleep, ME);
  CLEAR(napping, ME);
  WHEN(!OPTION(ms)) LEAVE_QUEUE END
}

/* The count of wake-ups is taken to have moved, or not, at will. */
inline note_whole_nap() {
  STEP;
  if
  :: FORGET_AWAKE
  :: !HAS(same_serving, ME)
  fi;
  first_sleeps = false
}

/* Wait::prepare_sleep, sleep and woke. */
inline sleep() {
  timer = (!BLOCKED && !BUG(no_grace) -> GRACE
           : ((has_napped && HAS(seen_flags, SLEEP_FLAG)) || BUG(no_nap) -> NO_TIMER : NAP));
  if
  :: OPTION(first) && HAS_FIRST_SLEEPER && timer == NAP && (role == FIRST_SLEEPER || !first_sleeps) -> is_first = true
  :: skip
  fi;
  raised = SLEEP_FLAG | DEMAND | (timer == NO_TIMER -> DEEP_FLAG : 0) | (is_first -> READERS_SLEEPING : 0);
  WHEN(SAME_STATE || (seen_flags & raised) == raised)
    WHEN(SAME_STATE) SET(flags, raised) END;
    first = !HAS(seen_flags, SLEEPING);
    SET(seen_flags, raised);
    raised = 0;
    has_napped = false;
    rank = NEWCOMER;
    WHEN(!SLEEPS_ON_FLAGS) seen_flags = 0; seen_readers = 0 END;
    WHEN(OPTION(ms)) STEP; JOIN_QUEUE END;
    WHEN(!WAKES_ALL)
      STEP;
      drop_role();
      WHEN(nobody && HAS(same_wakeups, ME)) nobody = false; first = true END;
      WHEN(first) FORGET_SLEEPERS END;
      role = (is_first -> FIRST_SLEEPER : (timer == NO_TIMER -> DEEP_SLEEPER : NAPPER));
      first_sleeps = first_sleeps || is_first;
      sleepers++;
      SET(same_generation, ME);
      nappers = nappers + (role >= NAPPER);
      WHEN(timer == NAP) SET(same_serving, ME) END
    END;
    first = false;
    WHEN((role != NAPPER || spinners + waking == 0) && !BUG(no_alert)) alert_unlocks() END;
    STEP;
    again = !SAME_KEY && !BUG(sleeps_without_compare);
    WHEN(!again && SLEEPS_ON_FLAGS && !OPTION(ms))
      STEP;
      again = !SAME_FLAGS;
      needs_nap = needs_nap || (!again && !SAME_KEY)
    END;
    if
    :: again -> again = false
    :: else ->
       seen_holder = 0; seen_flags = 0; seen_readers = 0;
       WHEN(!BUG(trusts_the_wakeups)) CLEAR(same_wakeups, ME) END;
       WHEN(!OPTION(ms)) JOIN_QUEUE END;
       park()
    fi;
    unwoken = BUG(trusts_the_wakeups) && HAS(same_wakeups, ME);
    WHEN(rank == NEWCOMER && phase != GIVING_UP && (!HAS(same_wakeups, ME) || waking > 0))
      if :: rank = WOKEN :: skip fi
    END;
    timer = NO_TIMER;
    is_first = false;
    WHEN(has_napped && !WAKES_ALL && !BUG(never_forgets)) note_whole_nap() END;
    CLEAR(same_serving, ME);
    FORGET_LOOK;
    WHEN(rank == WOKEN) may_spin() END
  END;
  raised = 0; timer = NO_TIMER; is_first = false
}

/* WriteGate::give_up. */
inline let_readers_in() {
  STEP;
  WHEN(sleepers + spinners == 0 && !BUG(leaver_bars_readers))
    STEP;
    WHEN(HAS(flags, WRITER_WAITS)) CLEAR(flags, WRITER_WAITS); COUNT_WAKEUP END;
    WHEN(holder != LOCKED && HAS(flags, READERS_SLEEPING))
      WHEN(BUG(leaver_lowers_the_flags)) CLEAR(flags, READERS_SLEEPING | READERS_DEEP) END;
      STEP; on_flags = 0;
      STEP; on_key = 0
    END
  END
}

/* lock2. Sets `acquired`. */
inline wait() {
  WHEN(READS && !PREFERS_READERS) SET(same_releases, ME) END;
  WHEN(!READS && !PREFERS_READERS) SET(writers, ME) END;
  WHEN(gate == READ) SET(reading, ME) END;
  may_spin();
  do
  :: acquired -> break
  :: else ->
     if :: timed && phase == LAST_LOOK -> phase = GIVING_UP :: skip fi;
     WHEN(phase == GIVING_UP && timed)
       timed = false; has_napped = false; rank = ANY;
       leave();
       WHEN(!BUG(leaves_in_silence)) alert_unlocks() END;
       needs_unlock = needs_unlock || buffered
     END;
     STEP;
     LOOK;
     WHEN(HAS(holder, BIASED) && phase == POLLING) SET(flags, DEMAND) END;
     WHEN(!READS || BARS(NEWCOMER)) drain_slots(phase != POLLING) END;
     if
     :: again -> again = false
     :: else ->
        if
        :: !BLOCKED && !WITHHELD -> WHEN(BUG(takes_without_cas)) STEP; LOOK END; WHEN(SAME_STATE) take() END
        :: else ->
           if
           :: phase == POLLING -> if :: SAME_STATE -> SET(flags, DEMAND) :: skip fi; if :: phase = LAST_LOOK :: skip fi
           :: phase == LAST_LOOK -> sleep()
           :: phase == GIVING_UP -> FORGET_LOOK; WHEN(!READS && !PREFERS_READERS) let_readers_in() END; break
           fi
        fi
     fi;
     FORGET_LOOK
  od;
  CLEAR(same_releases, ME);
  CLEAR(writers, ME);
  CLEAR(reading, ME);
  phase = 0; rank = 0; has_napped = false; timed = false;
  leave()
}
