/* <lock2/detail/mark.h> and lib/monitor/monitor.cpp: entry and exit, against revocation, inflation and deflation.
 *
 * Operations  a, b    Enter and exit monitor 0 or 1. The last to use monitor 0 frees it.
 *             n       Enter monitor 0 twice, and exit twice.
 *             t       Try to enter monitor 0, or enter it with a deadline that may pass.
 *             d       Deflate each idle record. An exit may do this too.
 * Options     biased, thin, fat    How the monitors start, if not fresh. With `fat`, monitor 0 has an idle record.
 *             unpinned             Any entry may lock a record without a pin. The model has no key to stop it from
 *                                  locking a record that has moved on, as if the count of deflations in
 *                                  the key's upper bits had wrapped around.
 *             suspends             Any revocation may suspend the bias, and any slow entry may resume it. */
#define SHOW_STATE                                                                                 \
  printf(" marks %d %d hold %d watched %d displaced %d %d\n", mark[0], mark[1], hold, watched, \
         records[0].displaced, records[1].displaced)
#include "harness.pml"
#include "monitor_state.pml"

byte inside[2], users, finished;

#define OWNS_RECORD (records[record].owner == MINE && records[record].name == m)

inline may_resume() {
  if
  :: suspension == SUSPENDED -> ATOMIC; suspension = ACTIVE
  :: skip
  fi
}

/* The inline entry of a biased monitor. Each step of entry sets `entered` or `refused`, or must be followed by another. */
inline enter_by_bias() {
  store_hold(m);
  STEP;
  WHEN(suspension == ACTIVE || BUG(ignores_suspension))
    READ_MARK;
    entered = mark[m] == BIASED || BUG(skips_the_second_read)
  END;
  WHEN(!entered) leave_hold() END
}

inline from_fresh() {
  if
  :: me == 0 && suspension == ACTIVE ->
     store_hold(m);
     WRITE_MARK;
     entered = mark[m] == FRESH;
     if :: entered -> mark[m] = BIASED :: else -> leave_hold() fi
  :: WRITE_MARK; WHEN(mark[m] == FRESH) mark[m] = MY_THIN; entered = true END
  fi
}

inline from_thin() {
  if
  :: seen == UNLOCKED || IS_MY_THIN(seen) ->
     WRITE_MARK;
     WHEN(mark[m] == seen) mark[m] = (seen == UNLOCKED -> MY_THIN : seen + REENTRY); entered = true END
  :: else -> contends = true
  fi
}

inline from_biased() {
  if
  :: me == 0 && HOLD == m -> hold_reentries++; entered = true
  :: else ->
     WHEN(me == 0 && seen == BIASED)
       may_resume();
       ATOMIC; hold = m;
       READ_MARK; entered = mark[m] == BIASED;
       WHEN(!entered) leave_hold() END
     END;
     WHEN(!entered) revoke(); seen = REVOKING END
  fi
}

inline enter_unpinned() {
  record = mark[m] / 8;
  ATOMIC;
  WHEN(!records[record].locked)
    records[record].locked = true;
    STEP;
    WHEN(records[record].phase == ATTACHED && (!records[record].deflating || BUG(entry_ignores_the_deflater)))
      STEP;
      WHEN(records[record].name == m || BUG(entry_is_not_checked_again)) READ_MARK; entered = mark[m] == FAT(record) END
    END;
    if :: entered -> records[record].owner = MINE :: else -> release(record) fi
  END;
  record = 0
}

inline from_fat() {
  record = seen / 8;
  if
  :: OWNS_RECORD -> records[record].reentries++; entered = true
  :: else ->
     pin_for_monitor();
     WHEN(!attached) WRITE_MARK; WHEN(mark[m] == seen) mark[m] = UNLOCKED END END;
     WHEN(serves) adopt_or_release() END;
     WHEN(adopted) records[record].reentries++; entered = true END;
     WHEN(serves && !adopted)
       STEP;
       if
       :: records[record].locked && OPERATION == 't' -> refused = true
       :: skip; !records[record].locked; records[record].locked = true;
          records[record].owner = MINE; entered = true
       fi
     END;
     unpin(record);
     serves = false; adopted = false
  fi;
  record = 0
}

inline enter() {
  READ_MARK;
  if
  :: me == 0 && mark[m] == BIASED && HOLD == NOBODY -> enter_by_bias()
  :: else ->
     if
     :: OPTION(unpinned) && IS_FAT(mark[m]) && records[mark[m] / 8].owner != MINE -> enter_unpinned()
     :: skip
     fi
  fi;
  do
  :: entered || refused -> break
  :: else ->
     READ_MARK;
     seen = mark[m];
     if
     :: seen == FRESH -> from_fresh()
     :: IS_THIN(seen) -> from_thin()
     :: IS_FAT(seen) -> from_fat()
     :: else -> from_biased()
     fi;
     if
     :: contends && OPERATION == 't' -> refused = true
     :: contends -> contends = false; inflate()
     :: else -> skip
     fi;
     contends = false; seen = 0
  od
}

/* The caller holds the monitor, so every path that would return EPERM is a fault. */
inline exit() {
  do
  :: READ_MARK;
     seen = mark[m];
     if
     :: IS_FAT(seen) ->
        record = seen / 8;
        WHEN(!OWNS_RECORD)
          pin_for_monitor();
          WHEN(serves) adopt_or_release() END;
          REQUIRE(exclusion, adopted);
          unpin(record);
          serves = false; adopted = false
        END;
        if
        :: records[record].reentries > 0 -> records[record].reentries--
        :: else -> release(record)
        fi;
        break
     :: IS_THIN(seen) ->
        REQUIRE(exclusion, IS_MY_THIN(seen));
        WRITE_MARK;
        WHEN(mark[m] == seen) mark[m] = (seen >= REENTRY -> seen - REENTRY : UNLOCKED); break END
     :: else ->
        REQUIRE(exclusion, seen != FRESH && me == 0 && HOLD == m);
        if :: hold_reentries > 0 -> hold_reentries-- :: else -> leave_hold() fi;
        break
     fi
  od;
  seen = 0; record = 0
}

#define USES_MONITOR_0(letter) (letter == 'a' || letter == 'n' || letter == 't')
#define IS_IDLE(r) (!records[r].locked && records[r].pins == 0 && !records[r].deflating && records[r].displaced == 0)

proctype thread(byte me) {
  byte done, m, depth, seen, held, record, other;
  bit idle, entered, refused, contends, outside, suspending, adopted, attached, serves, frees;
  atomic {
    do
    :: OPERATION == 0 -> break
    :: OPERATION == 'd' -> try_deflate(0); try_deflate(1); done++
    :: else ->
       m = OPERATION == 'b';
       do
       :: depth <= (OPERATION == 'n') && !refused ->
          enter();
          WHEN(entered)
            REQUIRE(exclusion, inside[m] == (depth == 0 -> 0 : MINE));
            inside[m] = MINE; depth++; entered = false
          END
       :: else -> break
       od;
       WHEN(m == 0) users--; frees = users == 0 && !refused END;
       do
       :: depth > 0 -> STEP; depth--; WHEN(depth == 0) inside[m] = 0 END; exit()
       :: else -> break
       od;
       WHEN(frees) freed = true END;
       m = 0; refused = false; frees = false;
       done++
    od;
    finished++;
    WHEN(finished == threads) REQUIRE(leftovers, IS_IDLE(0) && IS_IDLE(1)) END
  }
}

init {
  read_scenario();
  d_step {
    for (i : 0 .. MAX_THREADS * MAX_OPERATIONS - 1) { users = users + USES_MONITOR_0(script[i]) }
    mark[1] = (OPTION(biased) -> BIASED : (OPTION(thin) || OPTION(fat) -> UNLOCKED : FRESH));
    mark[0] = (OPTION(fat) -> FAT(0) : mark[1]);
    records[0].phase = (OPTION(fat) -> ATTACHED : FREE)
  }
  run_threads()
}
