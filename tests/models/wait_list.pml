/* lib/wait_list.cpp: the list that is joined by one CAS and linked back lazily, against a plain queue.
 *
 * Operations  j    Join, look up the oldest under the guard or not, and leave. A thread's records share one address. */
#define SHOW_STATE printf(" waitm %d waiters %d\n", waitm, length[0])
#include "harness.pml"
#include "lines.pml"

byte waitm = NOBODY;
byte nextwaitm[MAX_THREADS], newer[MAX_THREADS], oldest[MAX_THREADS];
bit guard;

#define VISIT(record) REQUIRE(departed_waiter, record != NOBODY && HAS(alive, BIT(record)))

inline push() {
  do
  :: STEP;
     nextwaitm[me] = waitm;
     oldest[me] = (waitm == NOBODY -> me : NOBODY);
     newer[me] = NOBODY;
     STEP;
     WHEN(waitm == nextwaitm[me]) waitm = me; break END
  od;
  SET(alive, BIT(me));
  enqueue(0)
}

/* Sets `newest`. The walk is one step, as only the guard's holder uses the fields of listed records. */
inline link() {
  STEP;
  newest = waitm;
  m = newest;
  do
  :: skip;
     VISIT(m);
     WHEN(oldest[m] != NOBODY) break END;
     VISIT(nextwaitm[m]);
     newer[nextwaitm[m]] = m;
     m = nextwaitm[m]
  od;
  oldest[newest] = oldest[m];
  m = 0;
  REQUIRE(oldest_first, oldest[newest] == OLDEST(0))
}

inline remove() {
  older = nextwaitm[me];
  REQUIRE(oldest_first, (older == NOBODY) == (OLDEST(0) == me));
  link();
  WHEN(newest == me)
    STEP;
    WHEN(waitm == me || BUG(unlinks_without_cas))
      waitm = older;
      dequeue(0, me);
      STEP;
      WHEN(older != NOBODY)
        VISIT(older);
        newer[older] = NOBODY;
        WHEN(!BUG(forgets_the_oldest)) oldest[older] = oldest[me] END
      END;
      goto removed
    END;
    WHEN(!BUG(misses_a_newcomer)) link() END
  END;
  STEP;
  VISIT(newer[me]);
  nextwaitm[newer[me]] = older;
  dequeue(0, me);
  if
  :: older != NOBODY -> VISIT(older); newer[older] = newer[me]
  :: else -> oldest[newest] = newer[me]; REQUIRE(oldest_first, newer[me] == OLDEST(0))
  fi;
removed:
  older = 0
}

proctype thread(byte me) {
  byte done, newest, older, m;
  atomic {
    do
    :: OPERATION == 0 -> break
    :: else ->
       push();
       do
       :: STEP; !guard; guard = true;
          if
          :: link(); newest = 0; STEP; guard = false
          :: break
          fi
       od;
       remove();
       newest = 0;
       STEP;
       guard = false;
       CLEAR(alive, BIT(me));
       nextwaitm[me] = 0; newer[me] = 0; oldest[me] = 0;
       done++
    od
  }
}

init {
  read_scenario();
  run_threads()
}
