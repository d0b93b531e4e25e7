/* lib/m.cpp over platform/park/futex.cpp: one record, its sleeper and its wakers.
 *
 * Operations  p    Park, with a timeout that may fire. The thread leaves the list and settles after its last.
 *             j    The same, but it may jump out at any step, straight to leaving.
 *             u    Claim the record if it is still listed, and post it.
 * Options     crowd    The sleeper waits on a shared bell, and not on its own count.
 *
 * The futex may return spuriously. A sleeper with a post owed to it must get it without its timeout. */
#define SHOW_STATE printf(" claimed %d posted %d asleep %d word %d\n", claimed, posted, asleep, word)
#include "harness.pml"

bit claimed, posted, asleep;  /* M::state_, with `sleeps` */
byte sleeps;
byte word;                    /* The count of wake-ups. */
byte bell;
#define FUTEX (OPTION(crowd) -> bell : word)
bit in_kernel;

bit listed = true, alive = true;
#define TOUCH STEP; REQUIRE(departed_waiter, alive)
#define OWN_STEP STEP; if :: OPERATION == 'j' && listed -> goto leave :: skip fi

/* Sets `resumed`. */
inline semasleep(timed) {
  do
  :: OWN_STEP;
     seen = FUTEX;
     OWN_STEP;
     WHEN(word != sleeps) resumed = true; break END;
     OWN_STEP;
     WHEN(FUTEX == seen || BUG(futex_does_not_compare))
       in_kernel = true;
       STEP;
       if
       :: in_kernel = false  /* Spuriously. */
       :: timed -> in_kernel = false; break
       :: skip;
          if
          :: !in_kernel
          :: timeout && timed -> REQUIRE(lost_wakeup, !claimed); in_kernel = false; break
          fi
       fi
     END
  od
}

/* Sets `resumed`. */
inline park(timed) {
  resumed = false;
  OWN_STEP;
  if
  :: posted && !asleep -> OWN_STEP; claimed = false; posted = false; resumed = true
  :: else ->
     WHEN(BUG(sleeps_without_cas)) STEP END;
     asleep = true;
     semasleep(timed);
     WHEN(!resumed)
       OWN_STEP;
       if
       :: posted && !BUG(timeout_ignores_the_post) -> semasleep(false)
       :: else -> asleep = false
       fi
     END;
     WHEN(resumed) OWN_STEP; claimed = false; posted = false; asleep = false; sleeps++ END
  fi
}

inline claim_and_post() {
  STEP;
  WHEN(listed && !claimed)
    claimed = true;
    TOUCH;
    posted = true;
    WHEN(asleep || BUG(always_wakes))
      WHEN(BUG(rings_before_counting)) STEP; bell++ END;
      TOUCH;
      word++;
      /* The semaphore and fiber back ends rely on this. */
      REQUIRE(leftovers, word == sleeps + 1);
      WHEN(OPTION(crowd) && !BUG(rings_before_counting)) STEP; bell++ END;
      STEP;  /* The system call uses only the address. */
      in_kernel = false
    END
  END
}

proctype thread(byte me) {
  byte done, seen;
  bit resumed;
  atomic {
    do
    :: OPERATION == 'u' -> claim_and_post(); done++
    :: OPERATION == 'p' || OPERATION == 'j' -> park(true); resumed = false; done++
    :: else -> break
    od;
    WHEN(script[me * MAX_OPERATIONS] != 'u')
leave:
      STEP;
      listed = false;
      STEP;
      WHEN(claimed) park(false) END;
      REQUIRE(leftovers, word == sleeps);
      alive = false
    END
  }
}

init {
  read_scenario();
  run_threads()
}
