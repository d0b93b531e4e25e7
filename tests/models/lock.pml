/* lib/lock.hpp and lib/place.hpp: the mutex and the rwlock, from the first try to the unlock.
 *
 * Operations  w, r    Take the lock for writing or reading, and release it.
 *             W, R    The same with a deadline, which may pass in any sleep. These may also be abandoned.
 *             t       Try once to take it for writing.
 *             x       As r, but unlock on a thread that has the other row of the slot table.
 * Options     mutex, fair, prefer_readers, prefer_writers    The kind of lock.
 *             strict  The one-CAS unlock, which leaves no head a timer.
 *             spin    Newcomers may become the spinner, and heads may spin, ask, be hot and starve.
 *             herd    Any waiter may have come from a broadcast, and be woken in a batch as readers are.
 *             naps    Any sleep may end early, by a timer or a signal.
 *             slow    Any head may be mistaken for a stopped one.
 *             stop    Thread 0 may stop for ever wherever it spins or sleeps.
 *             bias    Readers may bias the lock. With `biased`, it starts so.
 *
 * A sleep may always last until it is posted, whatever its deadline, so a lost wake-up shows as a deadlock. */
#define SHOW_STATE printf(" key %x flags %x slots %d%d claimed %x posted %x\n", key, flags, slot[0], slot[1], claimed, posted)
#include "harness.pml"
#include "lines.pml"
#include "lock_word.pml"
#include "gates.pml"

byte heads;                       /* M::head */
short head_flags[MAX_THREADS];    /* M::head_flags */

byte writers_inside, readers_inside;
byte users;     /* Threads that have yet to start their last section, or to give up on it. */
byte finished;
bit stopped;
byte napped;    /* Who has used a timer since the lock last changed hands. */

#define IS_HEAD HAS(heads, BIT(me))
#define TIMED (OPERATION == 'W' || OPERATION == 'R')
#define ASKS_NEVER (reads && PREFER_WRITERS)
#define ASKS_ALWAYS (reads -> PREFER_READERS : PREFER_WRITERS)
#define GATE_FLAGS (reads || IS_MUTEX -> 0 : WRITER_WAITS)

#define MAY_STOP (OPTION(stop) && me == 0) -> stopped = true; goto halt

inline spin_as_newcomer() {
  rank = (OPERATION == 't' -> ABOVE_ALL : NEWCOMER);
  do
  :: skip;
     try_take();
     WHEN(taken || OPERATION == 't') break END;
     WHEN(rank == ASKING_SPINNER) TOUCH; SET(flags, SPINNER_WANTS) END;
     if
     :: break
     :: we_spin && MAY_STOP
     :: we_spin && !ASKS_NEVER -> rank = ASKING_SPINNER
     :: !we_spin && OPTION(spin) ->
        TOUCH;
        WHEN(HAS(flags, SPINNER)) break END;
        SET(flags, SPINNER);
        we_spin = true
     fi
  :: rank == NEWCOMER && !we_spin && OPTION(spin) -> break  /* Hot. */
  od;
  rank = 0;
  WHEN(we_spin) TOUCH; CLEAR(flags, SPINNER | SPINNER_WANTS); we_spin = false END
}

inline join() {
  TOUCH;
  if
  :: head_flags[me] = GATE_FLAGS | (ASKS_ALWAYS -> WANT(line) : 0)
  :: ASKS_ALWAYS && OPTION(spin) -> head_flags[me] = GATE_FLAGS  /* Hot. */
  fi;
  if
  :: reads || OPTION(herd) -> SET(batched, BIT(me))
  :: !reads
  fi;
  SET(alive, BIT(me));
  WHEN(length[line] == 0) SET(heads, BIT(me)) END;
  enqueue(line)
}

inline arm() {
  CLEAR(flags, WANT(line) | (BUG(arms_while_called) -> 0 : CALLED));
  SET(flags, WAKE(line) | head_flags[me]);
  CHECK_RESETTING;
  CLEAR(missed, WAKE(line));
  if
  :: OPTION(spin) && !ASKS_NEVER -> SET(flags, WANT(line))  /* Starving. */
  :: skip
  fi
}

inline unlink() {
  WHEN(OLDEST(line) == me)
    TOUCH;
    CLEAR(flags, WAKE(line) | SPINNER_WANTS | CALLED);
    WHEN(taken || !BUG(leaver_keeps_its_ask)) CLEAR(flags, WANT(line) | head_flags[me]) END;
    CLEAR(missed, WAKE(line))
  END;
  TOUCH;
  promotes = OLDEST(line) == me && length[line] > 1;
  dequeue(line, me);
  WHEN(promotes)
    TOUCH;
    CLEAR(flags, CALLED);
    SET(flags, (BUG(successor_gets_no_flag) -> 0 : WAKE(line)) | head_flags[WAITER(line, 0)]);
    CHECK_RESETTING;
    STEP; SET(heads, BIT(WAITER(line, 0)));
    promotes = false
  END
}

inline finish() {
  if
  :: (taken && !reads) || (!taken && BUG(leaver_wakes_nobody)) -> TOUCH; CLEAR(flags, GUARD)
  :: else -> wake_heads_and_unguard()
  fi;
  post_wakeups();
  settle();
  CLEAR(alive, BIT(me));
  CLEAR(heads, BIT(me));
  CLEAR(batched, BIT(me));
  CLEAR(came_along, BIT(me));
  head_flags[me] = 0
}

/* Sets `keeps` if a waiter that is not the head may keep the lock. */
inline overtake() {
  if
  :: OLDEST(line) == me || BUG(overtakes_anybody) -> keeps = true
  :: OLDEST(line) != me && (OPTION(slow) || (stopped && OLDEST(line) == 0)) && !BUG(never_overtakes) ->
     TOUCH;
     CLEAR(flags, WANT(line) | head_flags[WAITER(line, 0)] | CALLED);
     keeps = true
  :: OLDEST(line) != me && (!stopped || OLDEST(line) != 0 || BUG(never_overtakes)) -> skip
  fi
}

/* The phase says which try this is, and what follows if it fails. */
#define AWAKE 0
#define ARMED 1
#define WOKEN 2
#define NAPPED 3
#define EXPIRED 4
#define LAST_TRY 5
#define LEAVING 6

/* Place::try_acquire and try_after_nap, up to the point where the waiter holds both the lock and the guard. */
inline try_acquire() {
  rank = (phase <= WOKEN -> HEAD : (phase != NAPPED && BUG(defers_at_the_deadline) -> NEWCOMER : ABOVE_ALL));
  WHEN(phase == NAPPED || phase == EXPIRED) STEP; overtaking = !IS_HEAD END;
  do
  :: try_take();
     WHEN(!taken) break END;
     TOUCH;
     WHEN(!HAS(flags, GUARD))
       SET(flags, GUARD);
       if :: overtaking -> overtake() :: else -> keeps = true fi;
       WHEN(keeps) break END;
       TOUCH; CLEAR(flags, GUARD)
     END;
     give_back();
     DRAIN;
     WHEN(overtaking) break END;
     !HAS(flags, GUARD)
  od;
  REQUIRE(oldest_first, !taken || OLDEST(line) == me || phase == LAST_TRY || stopped || OPTION(slow) ||
                        (phase == WOKEN && HAS(batched, BIT(me)) && HAS(batched, BIT(OLDEST(line)))));
  REQUIRE(needless_timeout, taken || phase != LAST_TRY || !IS_MUTEX || key == LOCKED);
  rank = 0; overtaking = false; keeps = false
}

#define NEEDS_TIMER \
  (!BUG(no_timer) && ((IS_HEAD && HAS(missed, WAKE(line))) || (stopped && !HAS(napped, BIT(me)))))

inline park() {
  STEP;
  if
  :: MAY_STOP
  :: !IS_POSTED && OPTION(naps) -> phase = NAPPED
  :: !IS_POSTED && TIMED -> phase = EXPIRED
  :: TIMED -> phase = LEAVING  /* Abandoned. */
  :: skip;
     if
     :: IS_POSTED -> consume_post(); if :: phase = WOKEN :: TIMED -> phase = EXPIRED fi
     :: timeout && NEEDS_TIMER -> phase = NAPPED; WHEN(stopped) SET(napped, BIT(me)) END
     fi
  fi
}

inline wait_in_line() {
  join();
  do
  :: if
     :: phase == AWAKE ->
        TOUCH;
        WHEN(IS_HEAD && line == 0 && !BUG(arms_while_called)) CLEAR(flags, CALLED) END;
        if
        :: !IS_HEAD -> goto sleep
        :: IS_HEAD && MAY_STOP
        :: IS_HEAD && OPTION(spin) && !ASKS_NEVER -> SET(flags, WANT(line) | GATE_FLAGS)
        :: IS_HEAD -> skip
        :: IS_HEAD -> arm(); phase = ARMED; WHEN(BUG(sleeps_without_retry)) goto sleep END
        fi
     :: phase == ARMED && OPTION(spin) -> skip
     :: phase == ARMED ->
sleep:  phase = AWAKE;
        park();
        WHEN(phase == WOKEN) STEP; WHEN(IS_HEAD) phase = AWAKE; goto again END END;
        WHEN(phase == LEAVING) break END
     :: phase == WOKEN && OPTION(spin) -> skip
     :: phase == WOKEN || phase == NAPPED -> phase = AWAKE; goto again
     :: phase == EXPIRED -> phase = LAST_TRY
     :: phase == LAST_TRY -> break
     fi;
     try_acquire();
     WHEN(taken) break END;
again:
     skip
  od;
  phase = AWAKE;
  WHEN(!taken) TOUCH; !HAS(flags, GUARD); SET(flags, GUARD) END;
  unlink();
  finish()
}

#define IS_LAST (script[me * MAX_OPERATIONS + done + 1] == 0)

inline section() {
  napped = 0;
  REQUIRE(exclusion, writers_inside == 0 && (reads || readers_inside == 0));
  if :: reads -> readers_inside++ :: else -> writers_inside++ fi;
  STEP;
  if :: reads -> readers_inside-- :: else -> writers_inside-- fi;
  WHEN(IS_LAST) users--; frees = users == 0 && !reads END
}

inline check_leftovers() {
  REQUIRE(leftovers, !HAS(key, ~(RESERVED | BIASED)) && flags == 0 && !slot[0] && !slot[1]);
  REQUIRE(leftovers, claimed == 0 && posted == 0 && length[0] == 0 && length[1] == 0)
}

proctype thread(byte me) {
  byte done, line, rank, phase, wakeups, sleeping, seen, held, released, noticed, owed, row;
  bit reads, taken, we_spin, overtaking, keeps, promotes, committed, revokes, scanning, surplus, frees;
  atomic {
    do
    :: OPERATION == 0 -> break
    :: else ->
       reads = OPERATION == 'r' || OPERATION == 'R' || OPERATION == 'x';
       line = reads && !FAIR;
       WHEN(reads && OPTION(bias)) try_read_biased() END;
       WHEN(!taken) spin_as_newcomer() END;
       WHEN(!taken && OPERATION != 't') wait_in_line() END;
       if
       :: taken ->
          section();
          WHEN(reads && HAS(key, BIASED))
            try_clear_slot((OWN_ROW + (OPERATION == 'x')) % 2);
            taken = !committed;
            committed = false
          END;
          WHEN(taken) give_back() END;
          DRAIN;
          /* The last owner frees the lock, while earlier unlocks may still be running. */
          WHEN(frees) freed = true END
       :: else -> users = users - IS_LAST
       fi;
       reads = false; line = 0; frees = false;
       done++
    od;
    finished++;
    WHEN(finished == threads) check_leftovers() END;
halt:
    skip
  }
}

init {
  read_scenario();
  users = threads;
  key = (OPTION(biased) -> BIASED : 0);
  run_threads()
}
