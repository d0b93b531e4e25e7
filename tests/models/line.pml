/* The line of Ms in lib/core/m.cpp: one bucket, two addresses. Each thread reuses one M, at once.
 *
 * Operations  a, b    Join at the back for address 0 or 1, and leave at any time, woken or not.
 *             A       The same for address 0, at the front.
 *             u, U    Wake one, or all, of address 0.
 *
 * No step blocks, and the properties hold in every state, so they hold wherever threads stop. */
#define SHOW_STATE                                                                                          \
  printf(" head %d next %d %d %d", next[HEAD], next[0], next[1], next[2]);                                  \
  printf(" stage %d %d %d waiting %x\n", stage[0], stage[1], stage[2], waiting)
#include "harness.pml"

/* Link n belongs to thread n's M. */
#define HEAD MAX_THREADS
#define LIVE 0
#define DEAD 1
#define UNLINKED 2
byte next[MAX_THREADS + 1] = NOBODY, stage[MAX_THREADS + 1];
byte other_address;  /* A set of Ms, as are all that follow. */

/* Versions are only compared, so each link has the sets of threads whose copies of it are still current: their
 * cursors' `seen_` and `link_`, and the version that an append will put in `newest`. */
byte as_seen[MAX_THREADS + 1], as_peeked[MAX_THREADS], as_appended;
byte newest = NOBODY;
bit newest_is_current;
#define SEEN_IS_CURRENT (HAS(as_seen[at], ME) || (BUG(no_versions) && next[at] == seen && stage[at] == LIVE))
#define PEEKED_IS_CURRENT \
  (HAS(as_peeked[seen], ME) || (BUG(no_versions) && next[seen] == after && stage[seen] == peeked_stage))

/* For each waker, the Ms whose stamps are later than its reading of `joins`. */
byte wakers, too_new[MAX_THREADS];

/* For the properties. */
byte in_use, waiting;
byte older[MAX_THREADS];  /* Those that have waited since before this M was appended, or this wake began. */
hidden byte chained;

inline write(link, new_next, new_stage) {
  next[link] = new_next;
  stage[link] = new_stage;
  as_seen[link] = 0;
  WHEN(link != HEAD) as_peeked[link] = 0; CLEAR(as_appended, BIT(link)) END;
  WHEN(link == newest && !BUG(trusts_the_newest)) newest_is_current = false END
}

inline end_wait(m) {
  CLEAR(waiting, BIT(m));
  d_step { for (i : 0 .. MAX_THREADS - 1) { CLEAR(older[i], BIT(m)) }; skip }
}

inline move_to(link) {
  CLEAR(as_seen[at], ME);
  at = link;
  seen = next[at];
  SET(as_seen[at], ME)
}

inline forget_peek() {
  WHEN(seen != NOBODY) CLEAR(as_peeked[seen], ME) END;
  after = 0;
  peeked_stage = 0
}

inline restart() {
  forget_peek();
  STEP;
  move_to(HEAD)
}

/* Leaves the live M in `seen`, or NOBODY at the end. */
inline peek() {
  do
  :: seen == NOBODY -> break
  :: else ->
     STEP;
     after = next[seen];
     peeked_stage = stage[seen];
     SET(as_peeked[seen], ME);
     STEP;
     if
     :: !SEEN_IS_CURRENT && (peeked_stage != LIVE || !BUG(looks_once)) -> restart()
     :: else ->
        WHEN(peeked_stage == LIVE) break END;
        write(at, after, LIVE);
        SET(as_seen[at], ME);
        STEP;
        WHEN(PEEKED_IS_CURRENT) write(seen, after, UNLINKED) END;
        m = after;
        forget_peek();
        seen = m;
        m = 0
     fi
  od
}

inline pass() {
  CLEAR(as_seen[at], ME);
  at = seen;
  WHEN(HAS(as_peeked[at], ME)) SET(as_seen[at], ME) END;
  m = after;
  forget_peek();
  seen = m;
  m = 0
}

inline drop_cursor() {
  forget_peek();
  CLEAR(as_seen[at], ME);
  at = 0;
  seen = NOBODY
}

inline link_in(link) {
  write(link, me, LIVE);
  older[me] = (OPERATION == 'A' -> 0 : waiting);
  SET(waiting, ME)
}

inline join() {
  STEP;
  SET(in_use, ME);
  WHEN(OPERATION == 'b') SET(other_address, ME) END;
  d_step { for (i : 0 .. MAX_THREADS - 1) { WHEN(HAS(wakers, BIT(i))) SET(too_new[i], ME) END }; skip }
  write(me, NOBODY, LIVE);
  SET(as_appended, ME);
  STEP;
  if
  :: OPERATION != 'A' && newest_is_current && next[newest] == NOBODY -> m = newest; link_in(m); m = 0
  :: move_to(HEAD);  /* Its reading of `newest` may be old. */
     do
     :: OPERATION != 'A' && seen != NOBODY && !BUG(appends_in_front) -> peek(); WHEN(seen != NOBODY) pass() END
     :: else ->
        STEP;
        write(me, seen, LIVE);
        SET(as_appended, ME);
        STEP;
        WHEN(SEEN_IS_CURRENT || BUG(inserts_without_cas)) link_in(at); break END;
        restart()
     od;
     drop_cursor()
  fi;
  WHEN(OPERATION != 'A') STEP; newest = me; newest_is_current = HAS(as_appended, ME) END;
  CLEAR(as_appended, ME)
}

inline release() {
  STEP;
  WHEN(stage[me] == LIVE) write(me, next[me], DEAD); end_wait(me) END;
  older[me] = 0;
  restart();
  do
  :: skip;
     peek();
     WHEN(seen == NOBODY) break END;
     STEP;
     WHEN(stage[me] != DEAD || BUG(frees_while_linked)) break END;
     pass()
  od;
  drop_cursor();
  STEP;
  write(me, NOBODY, UNLINKED);
  CLEAR(in_use, ME);
  CLEAR(other_address, ME)
}

inline wake() {
  STEP;
  move_to(HEAD);
  older[me] = waiting & ~other_address;
  STEP;
  SET(wakers, ME);
  do
  :: skip;
     peek();
     WHEN(seen == NOBODY) REQUIRE(lost_wakeup, older[me] == 0); break END;
     STEP;
     if
     :: HAS(other_address, BIT(seen)) || (HAS(too_new[me], BIT(seen)) && !BUG(chases_rejoined_ms)) -> pass()
     :: else ->
        STEP;
        WHEN(PEEKED_IS_CURRENT)
          REQUIRE(departed_waiter, HAS(waiting & ~other_address, BIT(seen)));
          REQUIRE(oldest_first, !HAS(older[seen], older[me]));
          REQUIRE(needless_wakeup, !HAS(too_new[me], BIT(seen)));
          write(seen, after, DEAD);
          end_wait(seen);
          WHEN(OPERATION == 'u') break END
        END;
        forget_peek()
     fi
  od;
  drop_cursor();
  CLEAR(wakers, ME);
  too_new[me] = 0;
  older[me] = 0
}

proctype thread(byte me) {
  byte done, at, seen = NOBODY, after, peeked_stage, m;
  atomic {
    do
    :: OPERATION == 0 -> break
    :: OPERATION == 'u' || OPERATION == 'U' -> wake(); done++
    :: else -> join(); release(); done++
    od
  }
}

/* The line has every M that waits, and none that has been given back. */
proctype world() {
  do
  :: d_step {
       chained = 0;
       j = next[HEAD];
       do
       :: j != NOBODY && !HAS(chained, BIT(j)) -> SET(chained, BIT(j)); j = next[j]
       :: else -> break
       od;
       REQUIRE(lost_wakeup, !HAS(waiting, ~chained));
       REQUIRE(departed_waiter, j == NOBODY && !HAS(chained, ~in_use))
     }
  od
}

init {
  read_scenario();
  run world();
  run_threads()
}
