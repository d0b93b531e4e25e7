/* lib/cond.cpp, over an ideal mutex. Producers add a token and signal; consumers wait for one and take it.
 *
 * Operations  w       Consume.
 *             W       The same with a deadline. After a timeout it takes nothing, so it must have used no signal.
 *             c       The same, but it may be cancelled in its sleep, signalled or not.
 *             s, S    Produce, and signal after the unlock or before it.
 *             b       Close, so that nobody waits any more, and broadcast after the unlock.
 *             B       The same, then destroy the condition and free it.
 *             F       Wait; if woken after the close, destroy the condition and free it.
 * Options     no_pins    The count of pins may be full. */
#define SHOW_STATE printf(" tokens %d waiters %d claimed %x posted %x\n", tokens, length[0], claimed, posted)
#include "harness.pml"
#include "lines.pml"

#define WAITING 0
#define SIGNALLED 1
#define LEAVING 2

bit guard, freed;
byte pins;
byte fate[MAX_THREADS], cancellable, pinning;
#define TOUCH STEP; REQUIRE(use_after_free, !freed)

bit locked, closed;
byte tokens;
byte arrivals, ticket[MAX_THREADS];

inline lock_mutex() { STEP; !locked; locked = true }
inline unlock_mutex() { STEP; locked = false }
inline take_guard() { TOUCH; !guard; REQUIRE(use_after_free, !freed); guard = true }
inline drop_guard() { TOUCH; guard = false }

/* Sets `again` if it met a record that is leaving. */
inline try_signal() {
  do
  :: TOUCH;
     WHEN(length[0] == 0) break END;
     chosen = (BUG(signals_newest) -> WAITER(0, length[0] - 1) : OLDEST(0));
     STEP;
     REQUIRE(departed_waiter, HAS(alive, BIT(chosen)));
     WHEN(fate[chosen] == LEAVING) again = !BUG(gives_up_on_a_leaver); break END;
     fate[chosen] = SIGNALLED;
     d_step {
       for (i : 0 .. threads - 1) {
         REQUIRE(oldest_first, !HAS(alive, BIT(i)) || fate[i] != WAITING || ticket[i] > ticket[chosen])
       }
     }
     SET(wakeups, BIT(chosen));
     TOUCH;
     dequeue(0, chosen);
     WHEN(!all)
       WHEN(length[0] == 0 || !HAS(cancellable, BIT(chosen))) break END;
       TOUCH;
       if
       :: pins++; SET(pinning, BIT(chosen)); break
       :: OPTION(no_pins)
       fi
     END
  od;
  chosen = 0
}

inline signal() {
  TOUCH;
  again = length[0] > 0;
  WHEN(!again && !BUG(idle_ignores_the_guard)) TOUCH; again = guard END;
  do
  :: again ->
     again = false;
     take_guard();
     try_signal();
     WHEN(BUG(posts_under_the_guard)) post_wakeups() END;
     drop_guard()
  :: else -> break
  od;
  all = false;
  post_wakeups()
}

inline join() {
  TOUCH;
  SET(alive, BIT(me));
  SET(claimed, BIT(me));
  WHEN(OPERATION == 'c') SET(cancellable, BIT(me)) END;
  ticket[me] = arrivals;
  arrivals++;
  enqueue(0)
}

/* Sets `signalled` if a signal came first. */
inline try_leave() {
  STEP;
  if
  :: fate[me] == WAITING -> fate[me] = LEAVING; take_guard(); TOUCH; dequeue(0, me); drop_guard(); consume_post()
  :: else -> settle(); signalled = !BUG(timeout_swallows_a_signal)
  fi
}

inline wait() {
  WHEN(BUG(joins_after_the_unlock)) unlock_mutex() END;
  join();
  WHEN(!BUG(joins_after_the_unlock)) unlock_mutex() END;
  STEP;
  if
  :: OPERATION == 'W' -> try_leave()
  :: OPERATION == 'c' ->
     if :: IS_POSTED -> consume_post() :: skip fi;
     try_leave();
     WHEN(HAS(pinning, BIT(me)) && !BUG(cancel_swallows_a_signal)) signal() END;
     signalled = false
  :: skip;
     if
     :: IS_POSTED -> consume_post(); signalled = true
     :: timeout -> REQUIRE(lost_wakeup, tokens == 0 && !closed); goto halt
     fi
  fi;
  WHEN(HAS(pinning, BIT(me))) TOUCH; pins-- END;
  CLEAR(alive, BIT(me)); CLEAR(cancellable, BIT(me)); CLEAR(pinning, BIT(me));
  fate[me] = WAITING; ticket[me] = 0;
  lock_mutex()
}

inline destroy() {
  TOUCH;
  pins == 0 || BUG(destroy_ignores_pins);
  freed = true
}

proctype thread(byte me) {
  byte done, wakeups, chosen;
  bit all, again, signalled;
  atomic {
    do
    :: OPERATION == 0 -> break
    :: OPERATION == 'w' || OPERATION == 'W' || OPERATION == 'c' || OPERATION == 'F' ->
       lock_mutex();
       do
       :: tokens > 0 -> tokens--; break
       :: tokens == 0 && closed -> WHEN(signalled && OPERATION == 'F') destroy() END; break
       :: else -> signalled = false; wait(); WHEN(!signalled) break END
       od;
       signalled = false;
       unlock_mutex();
       done++
    :: else ->
       lock_mutex();
       all = OPERATION == 'b' || OPERATION == 'B';
       if :: all -> closed = true :: else -> tokens++ fi;
       WHEN(OPERATION != 'S') unlock_mutex() END;
       signal();
       WHEN(OPERATION == 'S') unlock_mutex() END;
       WHEN(OPERATION == 'B') destroy() END;
       done++
    od;
halt:
    skip
  }
}

init {
  read_scenario();
  run_threads()
}
