/* The ways to unlock: lib/core/unlock.cpp, lib/mutex.cpp and lib/rwlock/unlock.cpp. */

#define WATCHERS (SPINNERS + (waking > nappers -> waking : nappers))
#define NONE_AWAKE (spinners + waking == 0)
#define FOR_THE_DEEP (WATCHERS >= 2 -> NONE_AWAKE : (BUG(wakes_only_the_napper) -> 2 - WATCHERS : 1 + NONE_AWAKE))
#define SLEEPERS_NEEDED \
  (!HAS(seen_flags, SLEEPING) -> 0 : (HAS(seen_flags, DEEP) && !BUG(one_watcher_will_do) -> FOR_THE_DEEP : NONE_AWAKE))

/* It shares a step with the look that follows. An earlier reading could only add a needless wake-up. */
#define READ_PARKINGS SET(same_parkings, ME); SET(releasing, ME)
#define MISSED (!HAS(same_parkings, ME))
#define FORGET_PARKINGS CLEAR(same_parkings, ME); CLEAR(releasing, ME)

inline deliver() {
  WHEN(wakes_flags) STEP; on_flags = 0; wakes_flags = false END;
  WHEN(wakes > 0)
    STEP;
    again = on_key == 0;
    wake_on_key(wakes);
    WHEN(again) again = false; STEP; nobody = HAS(same_wakeups, ME) END;
    CLEAR(same_wakeups, ME)
  END
}

/* `wakes_flags` is has_readers. */
inline wake_missed() {
  WHEN(OPTION(first) || !OPTION(mutex)) STEP; on_flags = 0 END;
  STEP;
  wakes = (wakes_flags -> ALL : (OPTION(preload) -> 1 : 2));
  wakes_flags = false;
  wake_on_key(wakes)
}

inline wake_sleepers() {
  TOUCH;
  waking = (waking + wakes < sleepers -> waking + wakes : sleepers);
  is_first = first_sleeps;
  wakes_all = sleepers <= waking;
  first = wakes_all || spinners + nappers == 0;
  TOUCH;
  first = first && HAS((BUG(delivers_by_an_old_look) -> seen_flags : flags), DEEP) && !BUG(always_delivers_late);
  wakes = wakes - (is_first && (flags & (READERS_SLEEPING | DEEP)) == READERS_SLEEPING);
  WHEN(wakes_all || HAS(flags, READERS_DEEP)) wakes = ALL END;
  WHEN(wakes_all || BUG(lowers_the_flag_early)) CLEAR(flags, SLEEPING | DEEP) END;
  WHEN(!BUG(key_stays_the_same)) COUNT_WAKEUP END;
  WHEN(wakes > 0) SET(same_wakeups, ME) END;
  wakes_all = false; is_first = false;
  seen_flags = 0;
  WHEN(first) first = false; deliver() END
}

/* Sets `next_holder`. */
inline wake_successor() {
  seen_flags = flags & (SLEEPING | DEEP | READERS_SLEEPING);
  TOUCH;
  WHEN(waking > 0 && nobody) nobody = false; FORGET_SLEEPERS END;
  wakes = SLEEPERS_NEEDED;
  is_first = first_sleeps && HAS(seen_flags, READERS_SLEEPING);
  WHEN((wakes == 0 && is_first) || (wakes > 1 && OPTION(preload))) wakes = 1 END;
  if
  :: is_first -> next_holder = HANDED_OFF
  :: OPTION(overdue) && (seen_flags != 0 || waking > 0) ->
     next_holder = (spinners == 0 || is_first -> HANDED_OFF : FREE);
     if
     :: waking > 0 -> TOUCH; waking = 0
     :: else -> WHEN(wakes == 0 && HAS(seen_flags, SLEEPING)) wakes = 1 END
     fi
  :: skip
  fi;
  is_first = false;
  WHEN(wakes > 0) wake_sleepers() END;
  seen_flags = 0
}

inline waking_readers() {
  WHEN(HAS(flags, READERS_SLEEPING))
    COUNT_WAKEUP;
    wakes_flags = true;
    WHEN(HAS(flags, READERS_DEEP)) wakes = ALL END;
    CLEAR(flags, READERS_SLEEPING | READERS_DEEP)
  END
}

/* A release through a Release: release_to_waiters, release_write_hold, or the end of release_counted. */
inline release_to_waiters() {
  TOUCH;
  READ_PARKINGS;
  writer_waits = written && OPTION(prefer_writers) && sleepers + spinners != 0;
  next_holder = (HAS(seen_holder, UPGRADABLE) -> seen_holder : FREE);
  WHEN(next_holder == FREE) wake_successor() END;
  TOUCH;
  do
  :: HAS(flags, READERS_DEEP) && !BUG(wakes_deep_readers_late) ->
     waking_readers();
     deliver();
     TOUCH;
     WHEN(!written) again = HAS(flags, READERS_DEEP); break END
  :: else -> break
  od;
  bars_readers = (written -> writer_waits : HAS(flags, WRITER_WAITS) && next_holder < SHARED);
  WHEN(written && !OPTION(mutex) && !bars_readers && HAS(flags, READERS_SLEEPING))
    WHEN(next_holder == HANDED_OFF || OPTION(prefer_writers)) next_holder = FOR_READERS END
  END;
  again = again || !written && (holder != seen_holder || readers != seen_readers);
  WHEN(!again && !bars_readers) waking_readers() END;
  if
  :: written ->
     if
     :: OPTION(bias) && !bars_readers ->
        holder = (HAS(flags, DEEP) && !BUG(bias_ignores_a_sleeper) -> FREE : SHARED | SLOTS | BIASED);
        COUNT_WAKEUP
     :: holder = next_holder; WHEN(bars_readers) SET(flags, WRITER_WAITS) END
     fi;
     written = false;
     RELEASED
  :: else ->
     WHEN(!again)
       holder = next_holder;
       readers--;
       WHEN(HAS(holder, UPGRADABLE)) COUNT_WAKEUP END;
       owed--;
       WHEN(owed == 0) RELEASED END
     END
  fi;
  again = false; next_holder = 0; writer_waits = false; bars_readers = false; seen_holder = 0; seen_readers = 0;
  WHEN(BUG(touches_after_release)) TOUCH END;
  STEP;
  first = MISSED;
  WHEN(!first) FORGET_PARKINGS END;
  deliver();
  WHEN(first) first = false; wakes_flags = !OPTION(mutex); wake_missed() END;
  FORGET_PARKINGS;
  FORGET_LOOK
}

/* lock2_word_release and unlock2. Sets `slow` if it leaves the release to release_to_waiters. */
inline store_free() {
  TOUCH;
  same_releases = 0;
  seen_flags = flags;
  WHEN(BUG(reads_the_parkings_late)) STEP END;
  READ_PARKINGS;
  WHEN(HAS(seen_flags, SLEEPING)) TOUCH END;
  slow = HAS(seen_flags, READERS_SLEEPING) || SLEEPERS_NEEDED > 0 || (OPTION(prefer_writers) && seen_flags != 0);
  if :: OPTION(overdue) || OPTION(bias) -> slow = true :: skip fi;
  WHEN(!slow)
    wakes_flags = seen_flags == 0 || !OPTION(mutex);
    seen_flags = 0;
    TOUCH;
    if
    :: OPTION(buffer) && !MISSED -> buffered = true; STEP; buffered = false; holder = FREE; written = false; RELEASED
    :: holder = FREE;
       written = false;
       RELEASED;
       STEP;
       WHEN(MISSED) wake_missed() END
    fi;
    wakes_flags = false
  END;
  seen_flags = 0;
  FORGET_PARKINGS
}

/* One round of release_slot, on `row`. Sets `cleared`. A marked slot adds a counted hold to those `owed`. */
inline release_slot() {
  WHEN(slot[row] == MARKED)
    TOUCH;
    WHEN(HAS(holder, SLOTS)) readers++; owed++; WHEN(!BUG(moves_a_hold_in_silence)) COUNT_WAKEUP END END;
    STEP;
    cleared = slot[row] == MARKED;
    again = true
  END;
  WHEN(cleared || (!again && slot[row] == IN_USE)) cleared = true; slot[row] = EMPTY; owed-- END;
  again = false;
  WHEN(owed == 0) RELEASED END
}

/* One round of read_unlock, or of a biased reader's retreat. Sets `slow` as store_free does. */
#define OTHER_HOLDS (HAS(seen_holder, UPGRADABLE) -> 1 : 0)
inline release_read_hold() {
  first = retreats && owed == 1;
  row = OWN_ROW;
  from_slot = first;
  WHEN(!first)
    TOUCH;
    LOOK;
    REQUIRE(exclusion, readers > OTHER_HOLDS || HAS(holder, SLOTS));
    if :: from_slot = readers <= OTHER_HOLDS :: HAS(holder, SLOTS) && slot[row] != EMPTY -> from_slot = true fi;
    WHEN((from_slot -> slot[row] == EMPTY : readers == OTHER_HOLDS + 1 && !HAS(holder, BIASED)))
      row = 0;
      drain_slots(!from_slot && HAS(seen_flags, SLEEPING | READERS_SLEEPING));
      WHEN(from_slot) again = false; if :: row = 0 :: row = 1 fi END
    END;
    WHEN(!from_slot && !again && SAME_STATE)
      slow = readers == OTHER_HOLDS + 1 && !HAS(holder, SLOTS) && (OTHER_HOLDS == 0 || HAS(flags, READERS_SLEEPING));
      WHEN(!slow) readers--; owed--; WHEN(owed == 0) RELEASED END END
    END;
    again = false;
    seen_flags = 0;
    CLEAR(same_wakeups, ME);
    WHEN(!slow) FORGET_LOOK END
  END;
  WHEN(from_slot)
    STEP;
    WHEN(first && slot[row] == EMPTY) acquired = true; owed = 0; retreats = false END;
    WHEN(!acquired) release_slot() END;
    WHEN(first && cleared) retreats = false END
  END;
  row = 0; first = false; from_slot = false; cleared = false
}

/* Releases the write hold, or the read holds that are `owed`. */
inline release() {
  WHEN(owed == 0) store_free() END;
  do
  :: slow -> slow = false; release_to_waiters()
  :: !slow && owed > 0 -> release_read_hold()
  :: else -> break
  od;
  released = false
}

/* downgrade and drop_upgradable. */
inline weaken() {
  STEP;
  writer_waits = written;
  if
  :: written -> holder = SHARED; readers = 1; written = false; same_releases = 0
  :: else -> CLEAR(holder, UPGRADABLE)
  fi;
  WHEN(writer_waits)
    writer_waits = false;
    STEP;
    WHEN(HAS(flags, SLEEPING))
      if
      :: BUG(downgrade_bars_readers) -> STEP; SET(flags, WRITER_WAITS)
      :: else -> wakes = 1; wake_sleepers()
      fi
    END
  END;
  WHEN(!BUG(weakens_in_silence)) STEP; waking_readers() END;
  deliver()
}
