/* lib/monitor/{bias,records}.cpp: one bias and two records, each with an ideal mutex.
 *
 * Only thread 0 has a bias, and both monitors hash to the same hold in it. Its plain stores to that hold pass through
 * a store buffer, which its own atomic instructions and other threads' barriers drain. */

#define FRESH 0
#define UNLOCKED 1
#define BIASED 2
#define REVOKING 3
#define FAT(record) (4 + 8 * (record))
#define MY_THIN (1 + 8 * (me + 1))
#define REENTRY 64
#define IS_THIN(value) ((value) % 8 == 1)
#define IS_FAT(value) ((value) % 8 == 4)
#define IS_MY_THIN(value) ((value) % REENTRY == MY_THIN)

byte mark[2];
bit freed;  /* Monitor 0. */
#define READ_MARK STEP; REQUIRE(use_after_free, !freed || m != 0)
#define WRITE_MARK READ_MARK; FENCE

#define ACTIVE 0
#define SUSPENDING 1
#define SUSPENDED 2
byte hold = NOBODY, hold_reentries, suspension;
bit watched;

#define BUFFER_SIZE 3
byte buffer[BUFFER_SIZE], buffered;
#define HOLD (me == 0 && buffered > 0 -> buffer[buffered - 1] : hold)
#define FENCE WHEN(me == 0) drain() END
#define ATOMIC STEP; FENCE

inline drain() {
  d_step {
    hold = (buffered > 0 -> buffer[buffered - 1] : hold);
    buffer[0] = 0; buffer[1] = 0; buffer[2] = 0; buffered = 0
  }
}

active proctype store_buffer() {
end:
  do
  :: d_step { buffered > 0; hold = buffer[0]; buffer[0] = buffer[1]; buffer[1] = buffer[2]; buffer[2] = 0; buffered-- }
  od
}

inline store_hold(value) {
  STEP;
  buffered < BUFFER_SIZE;
  buffer[buffered] = value;
  buffered++
}

#define FREE 0
#define NAMING 1
#define ATTACHED 2
typedef Record {
  byte phase, pins, name, displaced, owner, reentries;
  bit deflating, untouched, locked
};
Record records[2];
#define MINE (me + 1)

inline try_deflate(r) {
  ATOMIC;
  WHEN(records[r].phase == ATTACHED && !records[r].deflating && (records[r].pins == 0 || BUG(deflates_under_a_pin)))
    records[r].deflating = true;
    records[r].untouched = true;
    STEP;
    idle = !records[r].locked;
    STEP;
    if
    :: idle && ((records[r].untouched && records[r].pins == 0) || BUG(deflates_under_a_pin)) -> records[r].phase = FREE
    :: skip  /* The CAS also fails if a count has changed. */
    fi;
    records[r].deflating = false;
    records[r].untouched = false;
    idle = false;
    WHEN(BUG(deflation_writes_the_mark)) STEP; REQUIRE(use_after_free, !freed || records[r].name != 0) END
  END
}

/* Sets `attached`. */
inline pin(r) {
  ATOMIC;
  records[r].pins++;
  attached = records[r].phase == ATTACHED;
  WHEN(records[r].untouched && !BUG(pin_leaves_no_trace)) STEP; records[r].untouched = false END
}

/* The deflation that may follow this, or a release, is the operation `d`. */
inline unpin(r) { ATOMIC; records[r].pins--; attached = false }

inline release(r) { ATOMIC; records[r].owner = 0; records[r].locked = false }

inline release_displaced(r, expected) {
  ATOMIC;
  WHEN(records[r].displaced == expected) records[r].displaced = 0; release(r) END
}

/* lock2_bias_leave. */
inline leave_hold() {
  store_hold(NOBODY);
  STEP;
  WHEN(watched && !BUG(leaves_unwatched))
    ATOMIC;
    watched = false;
    for (other : 0 .. 1) {
      STEP;
      WHEN(records[other].displaced == REVOKING)
        ATOMIC;
        records[other].pins++;
        WHEN(records[other].untouched) STEP; records[other].untouched = false END;
        WHEN(records[other].phase == ATTACHED) release_displaced(other, REVOKING) END;
        ATOMIC; records[other].pins--
      END
    }
    other = 0
  END
}

/* BiasedHold::revoke. Sets `contends` if the thread is inside. */
inline revoke() {
  WRITE_MARK;
  WHEN(mark[m] == BIASED) mark[m] = REVOKING END;
  WHEN(me != 0 && OPTION(suspends))
    STEP;
    WHEN(suspension == SUSPENDED) STEP; outside = hold != m END
  END;
  WHEN(me != 0 && !outside)
    STEP;
    watched = true;
    if
    :: OPTION(suspends) -> STEP; suspending = suspension == ACTIVE; WHEN(suspending) suspension = SUSPENDING END
    :: skip
    fi;
    STEP;
    WHEN(!BUG(no_barrier)) drain() END;
    WHEN(suspending) STEP; suspension = SUSPENDED; suspending = false END
  END;
  WHEN(!outside) STEP; contends = HOLD == m END;
  outside = false;
  WHEN(!contends) WRITE_MARK; WHEN(mark[m] == REVOKING) mark[m] = UNLOCKED END END
}

/* Record::adopt_or_release. Sets `adopted`. */
inline adopt_or_release() {
  STEP;
  held = records[record].displaced;
  if
  :: held == REVOKING ->
     STEP;
     WHEN(HOLD != m) release_displaced(record, REVOKING); held = 0 END;
     adopted = held != 0 && me == 0
  :: else -> adopted = IS_MY_THIN(held)
  fi;
  WHEN(adopted)
    ATOMIC;
    records[record].reentries = (held == REVOKING -> hold_reentries : held / REENTRY);
    records[record].owner = MINE;
    records[record].displaced = 0;
    WHEN(held == REVOKING) hold_reentries = 0; leave_hold() END
  END;
  held = 0
}

#define IS_UNUSED(r) (records[r].pins == 0 || BUG(attaches_under_a_pin))

/* Tries either record once, then the mark. The caller reads the mark again. */
inline inflate() {
  if :: record = 0 :: record = 1 fi;
  try_deflate(record);
  ATOMIC;
  WHEN(records[record].phase == FREE && IS_UNUSED(record))
    records[record].phase = NAMING;
    STEP; records[record].name = m;
    STEP;
    attached = IS_UNUSED(record);
    if
    :: attached -> records[record].phase = ATTACHED; records[record].pins++
    :: else -> STEP; records[record].phase = FREE
    fi
  END;
  WHEN(attached)
    attached = false;
    READ_MARK;
    WHEN(IS_THIN(mark[m]) && mark[m] != UNLOCKED) seen = mark[m] END;
    WHEN(mark[m] == seen)
      STEP;
      WHEN(!records[record].locked)
        records[record].locked = true;
        STEP; records[record].displaced = seen;
        WRITE_MARK;
        if
        :: mark[m] == seen -> mark[m] = FAT(record); adopt_or_release(); adopted = false
        :: else -> release_displaced(record, seen)
        fi
      END
    END;
    unpin(record)
  END;
  record = 0
}

/* Pin::names and Pin::serves. Sets `attached` and `serves`. */
inline pin_for_monitor() {
  pin(record);
  attached = attached && (records[record].name == m || BUG(ignores_the_name));
  WHEN(attached) READ_MARK; serves = mark[m] == seen || BUG(trusts_an_old_mark) END
}
