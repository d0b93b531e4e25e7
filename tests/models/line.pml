/* lib/park/m.cpp: one line of Ms, two addresses, and a pool that gives out the lowest free M.
 *
 * Operations  a, b    Join at the back for address 0 or 1, and leave at any time, woken or not.
 *             A       The same for address 0, at the front.
 *             u, U    Wake one, or all, of address 0.
 * Options     sweeps    An M that gives up may sweep the line.
 *
 * No step blocks, and the properties hold in every state, so they hold wherever threads stop. */
#define SHOW_STATE printf(" links %o %o %o %o waiting %x\n", link[HEAD], link[1], link[2], link[3], waiting)
#include "harness.pml"

/* In octal, a link is its version, then a digit of flags, then the index of the next M. */
#define HEAD 0
#define MS 5
#define OVER 8
#define FROZEN 16
#define LET_GO 32
#define VERSION (BUG(no_versions) -> 0 : 64)
#define NEXT(value) ((value) & 7)
#define TO(value, index) (((value) & ~7 | (index)) + VERSION)
#define WITH(value, flag) (((value) | (flag)) + VERSION)
#define RENEWED(value, index) (TO(value, index) & ~(OVER | FROZEN | LET_GO))
short link[MS + 1];
short newest;
byte joins, joined[MS + 1];
byte taken, other_address;  /* Sets of Ms, as are all that follow. */

/* For the properties. */
byte waiting;
byte older[MS + 1];       /* Those that have waited since before this M was appended. */
byte owed[MAX_THREADS];   /* Those that have waited for address 0 since before this thread's wake began. */
byte finished;
hidden byte chained;

inline end_wait(ended) {
  link[ended] = WITH(link[ended], OVER);
  CLEAR(waiting, BIT(ended));
  older[ended] = 0;
  d_step { for (i : 0 .. MAX_THREADS - 1) { CLEAR(older[i + 1], BIT(ended)); CLEAR(owed[i], BIT(ended)) }; skip }
}

inline let_go(which) {
  STEP;
  if
  :: HAS(link[which], LET_GO) || BUG(frees_while_linked) -> CLEAR(taken, BIT(which))
  :: else -> WHEN(!BUG(never_frees)) link[which] = WITH(link[which], LET_GO) END
  fi
}

inline restart() { STEP; at = HEAD; seen = link[HEAD]; peeked = 0 }
inline pass() { at = NEXT(seen); seen = peeked; peeked = 0 }
inline drop_cursor() { at = HEAD; seen = 0; peeked = 0 }

/* Cursor::peek. The M is NEXT(seen). */
inline peek() {
  do
  :: NEXT(seen) == 0 -> break
  :: else ->
     STEP; peeked = link[NEXT(seen)];
     STEP;
     if
     :: link[at] != seen && !BUG(looks_once) -> restart()
     :: else ->
        WHEN(!HAS(peeked, OVER)) break END;
        if
        :: HAS(peeked, FROZEN) || BUG(unlinks_without_freezing) ->
           if
           :: link[at] == seen ->
              unlinked = NEXT(seen);
              seen = TO(seen, NEXT(peeked)); link[at] = seen; peeked = 0;
              let_go(unlinked); unlinked = 0
           :: else -> restart()
           fi
        :: else ->
           if
           :: NEXT(peeked) == 0 && at != HEAD -> pass()
           :: else -> STEP; WHEN(link[NEXT(seen)] == peeked) link[NEXT(seen)] = WITH(peeked, FROZEN) END; peeked = 0
           fi
        fi
     fi
  od
}

inline go_to_end() {
  do
  :: skip; peek(); WHEN(NEXT(seen) == 0) break END; pass()
  od
}

inline try_to_insert() {
  own = RENEWED(link[m], NEXT(seen));
  link[m] = own;
  STEP;
  is_inserted = link[at] == seen || BUG(inserts_without_cas);
  WHEN(is_inserted)
    link[at] = TO(seen, m);
    older[m] = (OPERATION == 'A' -> 0 : waiting);
    SET(waiting, BIT(m))
  END
}

inline join() {
  STEP;
  do :: m++; WHEN(!HAS(taken, BIT(m))) break END od;
  SET(taken, BIT(m));
  if :: OPERATION == 'b' -> SET(other_address, BIT(m)) :: else -> CLEAR(other_address, BIT(m)) fi;
  STEP; joins++; joined[m] = joins;
  WHEN(OPERATION != 'A')
    STEP; own = newest; at = NEXT(own);
    WHEN(at != 0) STEP; seen = link[at] END;
    WHEN(at != 0 && NEXT(seen) == 0 && !HAS(seen, FROZEN) && (seen / 64 - own / 64 < 3 || BUG(trusts_the_newest)))
      try_to_insert()
    END
  END;
  do
  :: is_inserted -> break
  :: else ->
     drop_cursor(); own = 0;
     restart();
     WHEN(OPERATION != 'A' && !BUG(appends_in_front)) go_to_end() END;
     try_to_insert()
  od;
  drop_cursor();
  WHEN(NEXT(own) == 0) STEP; newest = own | m END;
  own = 0; is_inserted = false
}

inline release() {
  STEP;
  gives_up = !HAS(link[m], OVER);
  WHEN(gives_up) end_wait(m) END;
  let_go(m);
  m = 0;
  if
  :: gives_up && OPTION(sweeps) -> gives_up = false; restart(); go_to_end(); drop_cursor()
  :: gives_up = false
  fi
}

inline wake() {
  STEP;
  owed[me] = waiting & ~other_address;
  seen = link[HEAD];
  STEP; last_join = joins;
  do
  :: skip;
     peek();
     WHEN(NEXT(seen) == 0) REQUIRE(lost_wakeup, owed[me] == 0); break END;
     STEP;
     if
     :: HAS(other_address, BIT(NEXT(seen))) || (joined[NEXT(seen)] > last_join && !BUG(chases_rejoined_ms)) -> pass()
     :: else ->
        STEP;
        WHEN(link[NEXT(seen)] == peeked)
          REQUIRE(departed_waiter, HAS(waiting & ~other_address, BIT(NEXT(seen))));
          REQUIRE(oldest_first, !HAS(older[NEXT(seen)], owed[me]));
          REQUIRE(needless_wakeup, joined[NEXT(seen)] <= last_join);
          end_wait(NEXT(seen));
          WHEN(OPERATION == 'u') break END
        END;
        peeked = 0
     fi
  od;
  drop_cursor(); owed[me] = 0; last_join = 0
}

proctype thread(byte me) {
  short seen, peeked, own;
  byte done, m, at, unlinked, last_join;
  bit is_inserted, gives_up;
  atomic {
    do
    :: OPERATION == 0 -> break
    :: OPERATION == 'u' || OPERATION == 'U' -> wake(); done++
    :: else -> join(); release(); done++
    od;
    SET(finished, ME)
  }
}

/* The line has every M that waits, and none that is free. In the end, every other M is free. */
active proctype observer() {
  do
  :: d_step {
       chained = 0;
       j = NEXT(link[HEAD]);
       do
       :: j != 0 && !HAS(chained, BIT(j)) -> SET(chained, BIT(j)); j = NEXT(link[j])
       :: else -> break
       od;
       REQUIRE(lost_wakeup, !HAS(waiting, ~chained));
       REQUIRE(departed_waiter, j == 0 && !HAS(chained, ~taken));
       REQUIRE(leftovers, finished != EVERYBODY || taken == chained)
     }
  od
}

init {
  read_scenario();
  run_threads()
}
