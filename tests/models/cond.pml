/* lib/cond.cpp and relay.hpp, over an ideal mutex. Producers add an item and signal; consumers wait and take one.
 *
 * Operations  w       Consume.
 *             W       The same with a deadline. After a timeout it takes nothing, so it must have used no signal.
 *             c       The same, but it may be cancelled in its wait, signalled or not.
 *             s, S    Produce, and signal after the unlock or before it.
 *             p       Produce, and broadcast after the unlock.
 *             b       Close, so that nobody waits any more, and broadcast after the unlock.
 *             B       The same, then free the condition.
 *             F       Wait; if woken after the close, free the condition.
 * Options     spin        A first waiter may spin.
 *             crowded     It starts as after a broadcast to a crowd, which here is two.
 *             naps        A nap may end at any time, and not only when nothing else can happen.
 *             collides    Another condition may overwrite the bucket's two words at any time.
 *             stop        One thread that does not hold the mutex may stop for good, at any step.
 *             ms          Waiters sleep in the line of Ms, and not in the kernel's queue. */
#define SHOW_STATE                                                                                           \
  printf(" items %d signals %d waiters %d has_spinner %d owes %d", items, signals, waiters, has_spinner, owes); \
  printf(" spinner %d timed_out %d debt %d queued %x stopped %x\n", spinner, timed_out, debt, queued, stopped)
#include "harness.pml"

byte signals, waiters;
bit has_spinner, owes, crowded;
#define CROWD 2
bit freed;
#define TOUCH STEP; REQUIRE(use_after_free, !freed)

/* The bucket. */
byte spinner, timed_out;
#define TOKEN(count) (2 * (count) + 2)
#define RECEIPT(count) (TOKEN(count) + 1)
byte debt, relay_bars;
bit debt_is_new;
byte same_offers;  /* The set of threads whose reading of the count of offers is still current. */
#define RELAY_WIDTH 2

byte queued;  /* A set. Any of them may be woken, except that a relay finds those of earlier signals first. */

byte owner = NOBODY, items;
bit closed;

/* For the properties. */
byte asleep, napping, finished, unsignalled;
byte in_wait, called;  /* `called`: it was in its wait when a broadcaster had the mutex. */
#define QUIET (((asleep & queued) | finished | stopped) == EVERYBODY)
bit has_broadcast;
bit forgiven;  /* The stopped thread may have taken one signal with it. */

inline lock_mutex() { STEP; owner == NOBODY && !HAS(stopped, ME); owner = me }
inline unlock_mutex() { STEP; owner = NOBODY }

inline unpark(wakes_all) {
  STEP;
  if
  :: wakes_all -> queued = 0
  :: else -> WHEN(queued != 0) TAKE_ANY(queued) END
  fi;
  CLEAR(unsignalled, asleep & ~queued)
}

/* Relay::wake_share. */
#define DEBT (debt << 1 | debt_is_new)
inline wake_share() {
  do
  :: share == 0 -> break
  :: else ->
     STEP;
     seen_rest = DEBT;
     SET(same_offers, ME);
     STEP;
     do
     :: share > 0 && HAS(queued, ~unsignalled) ->
        next = queued & ~unsignalled;
        CLEAR(queued, next);
        TAKE_ANY(next);
        SET(queued, next);
        next = 0;
        share--
     :: share > 0 && queued != 0 && !HAS(queued, ~unsignalled) -> TAKE_ANY(queued); share--
     :: else -> break
     od;
     CLEAR(unsignalled, asleep & ~queued);
     WHEN(share > 0)
       STEP;
       share = (DEBT != seen_rest || !HAS(same_offers, ME)) && !BUG(clears_a_new_debt);
       WHEN(share == 0) debt = 0; debt_is_new = false END
     END;
     seen_rest = 0;
     CLEAR(same_offers, ME)
  od
}

#define PACKED (waiters << 3 | crowded << 2 | has_spinner << 1 | owes)
#define UNCHANGED (signals == seen && PACKED == seen_rest)

/* CondState::of, and `updated`. */
inline look() {
  TOUCH;
  seen = signals; seen_rest = PACKED;
  count = waiters; spins = has_spinner; owing = owes;
  WHEN(owing) STEP; owing = spinner != RECEIPT(seen) END;
  WHEN(count > 0)
    STEP;
    WHEN(timed_out == TOKEN(seen) || (timed_out != 0 && BUG(counts_out_any_timeout))) timed_out = 0; count-- END
  END;
  spins = spins && count > 0
}

inline signal() {
  TOUCH;
  WHEN(PACKED != 0)
    do
    :: look();
       TOUCH;
       WHEN(UNCHANGED) break END
    od;
    seen_rest = 0;
    if
    :: count == 0 && !owing -> waiters = 0; has_spinner = false; owes = false
    :: else ->
       relays = all && crowded && !owing;
       wakes = crowded;
       crowded = all && (crowded || count >= CROWD);
       signals++;
       unsignalled = 0;
       waiters = (all || count == 0 -> 0 : count - 1);
       has_spinner = false;
       owes = (owing || waiters == 0) && !BUG(owes_nothing);
       all = waiters == 0;
       alone = (count == 1 && !owing && wakes == crowded) || BUG(spinner_takes_the_signal);
       count = (relays -> count : 0);
       owing = false;
       WHEN(BUG(touches_after_the_signal)) TOUCH END;
       WHEN(spins)
         STEP;
         spins = spinner == TOKEN(seen);
         WHEN(spins) spinner = (alone -> RECEIPT(seen + 1) : 0) END
       END;
       WHEN(!(alone && (spins || BUG(trusts_the_spinner))))
         WHEN(BUG(receipt_comes_first) && all) STEP; spinner = RECEIPT(seen + 1) END;
         WHEN(relays) STEP; relays = relay_bars == 0 || BUG(relays_past_a_bar) END;
         if
         :: relays ->
            STEP;
            same_offers = 0;
            share = debt == 0;
            debt = debt + count - share;
            debt_is_new = debt_is_new || share;
            count = 0;
            WHEN(OPTION(ms)) unpark(true) END;
            wake_share()
         :: else -> wakes = wakes || all; unpark(wakes)
         fi;
         WHEN(all) STEP; WHEN(spinner != TOKEN(seen + 1)) spinner = RECEIPT(seen + 1) END END
       END
    fi
  END;
  seen = 0; count = 0; spins = false; alone = false; all = false; wakes = false; relays = false
}

/* CondWait's constructor. Sets `seen`, and `spins` if this waiter is to. */
inline count_in() {
  WHEN(OPTION(ms)) STEP; SET(queued, ME) END;
  do
  :: look();
     /* The random start. */
     next = (seen == 0 && count == 0 && !BUG(starts_at_zero) -> 1 : seen);
     if
     :: OPTION(spin) && !OPTION(ms) && count == 0 -> STEP; spinner = TOKEN(next); alone = true
     :: alone = false
     fi;
     TOUCH;
     WHEN(UNCHANGED) break END
  od;
  signals = next; waiters = count + 1; has_spinner = spins || alone; owes = owing;
  naps = crowded && !OPTION(ms);
  SET(unsignalled, ME);
  SET(in_wait, ME);
  seen = next; spins = alone;
  next = 0; seen_rest = 0; count = 0; owing = false; alone = false
}

/* CondWait::spin. The polling only chooses when it ends. */
inline spin() {
  STEP;
  if
  :: spinner == TOKEN(seen) -> WHEN(!BUG(leaves_its_token)) spinner = 0 END
  :: else -> STEP; signalled = spinner == RECEIPT(seen + 1)
  fi
}

/* One Parking::sleep. */
inline park() {
  WHEN(!OPTION(ms))
    STEP;
    WHEN(signals == seen || BUG(sleeps_without_compare)) SET(queued, ME) END
  END;
  SET(asleep, ME);
  WHEN(naps) SET(napping, ME) END;
  if
  :: (OPERATION == 'W' || OPERATION == 'c' || (naps && OPTION(naps))) && HAS(queued, ME) -> STEP
  :: else -> !HAS(queued, ME) || (naps && QUIET)
  fi;
  CLEAR(asleep, ME);
  CLEAR(napping, ME);
  signalled = !HAS(queued, ME);
  CLEAR(queued, ME)
}

/* CondWait::sleep. */
inline sleep() {
  do
  :: skip;
     park();
     WHEN(signalled || !naps) break END;
     if :: OPERATION == 'c' -> break :: skip fi;
     STEP;
     naps = false;
     bars = true;
     relay_bars++
  od;
  WHEN(bars) STEP; relay_bars--; bars = false END;
  WHEN(BUG(timeout_swallows_a_signal) && OPERATION == 'W') signalled = false END;
  WHEN(!signalled && OPERATION == 'W') STEP; timed_out = TOKEN(seen) END
}

/* Call it holding the mutex. */
inline run_relay() {
  STEP;
  WHEN(debt > 0)
    share = (debt_is_new && debt >= RELAY_WIDTH -> RELAY_WIDTH : 1);
    debt = (BUG(relays_once) -> 0 : debt - share);
    debt_is_new = false;
    unlock_mutex();
    wake_share();
    lock_mutex()
  END
}

inline wait() {
  WHEN(BUG(counts_in_after_the_unlock)) unlock_mutex() END;
  count_in();
  WHEN(owner == me) unlock_mutex() END;
  if
  :: skip; WHEN(spins) spin() END; WHEN(!signalled) sleep() END
  :: OPERATION == 'c'
  fi;
  spins = false; naps = false;
  if
  :: OPERATION == 'c' ->
     signalled = false;
     STEP;
     WHEN(signals != seen && !BUG(cancel_swallows_a_signal)) unpark(false) END
  :: OPERATION != 'c' || signalled
  fi;
  seen = 0;
  CLEAR(unsignalled, ME); CLEAR(in_wait, ME); CLEAR(called, ME);
  lock_mutex();
  WHEN(OPERATION != 'c' || signalled || !BUG(cancel_ends_the_relay)) run_relay() END
}

/* The memory may be zeroed for another condition. */
inline free() {
  STEP;
  freed = true;
  signals = 0
}

#define CLOSES (OPERATION == 'b' || OPERATION == 'B')

proctype thread(byte me) {
  byte done, seen, seen_rest, next, count, share;
  bit spins, owing, alone, all, signalled, wakes, relays, naps, bars;
  atomic {
    do
    :: OPERATION == 0 -> break
    :: OPERATION == 'w' || OPERATION == 'W' || OPERATION == 'c' || OPERATION == 'F' ->
       lock_mutex();
       do
       :: items > 0 -> items--; break
       :: items == 0 && closed -> WHEN(signalled && OPERATION == 'F') free() END; break
       :: else -> signalled = false; wait(); WHEN(!signalled) break END
       od;
       signalled = false;
       unlock_mutex();
       done++
    :: else ->
       lock_mutex();
       all = CLOSES || OPERATION == 'p';
       if :: CLOSES -> closed = true :: else -> items++ fi;
       WHEN(all) called = in_wait END;
       WHEN(OPERATION != 'S') unlock_mutex() END;
       signal();
       has_broadcast = has_broadcast || CLOSES;
       WHEN(OPERATION == 'S') unlock_mutex() END;
       WHEN(OPERATION == 'B') free() END;
       done++
    od;
    SET(finished, ME)
  }
}

inline stop(victim) {
  OPTION(stop) && stopped == 0 && victim < threads && owner != victim && !HAS(finished, BIT(victim));
  stopped = BIT(victim);
  forgiven = OPTION(ms) || !HAS(unsignalled, stopped);
  WHEN(!OPTION(ms)) CLEAR(queued, stopped) END
}

proctype world() {
  do
  :: d_step { stop(0) } :: d_step { stop(1) } :: d_step { stop(2) } :: d_step { stop(3) } :: d_step { stop(4) }
  :: d_step { OPTION(collides) && spinner != 0 -> spinner = 0 }
  :: d_step { OPTION(collides) && timed_out != 0 -> timed_out = 0 }
  :: d_step {
       QUIET ->
       WHEN(stopped == 0 || (napping & ~stopped) == 0)
         REQUIRE(lost_wakeup, (asleep & ~stopped) == 0 || (items <= forgiven && !has_broadcast));
         REQUIRE(lost_wakeup, stopped != 0 || called == 0)
       END
     }
  od
}

init {
  read_scenario();
  crowded = OPTION(crowded);
  run world();
  run_threads()
}
