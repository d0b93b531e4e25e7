/* lib/lock_word.hpp and lib/unlock.cpp: the two words, and the release. */

#define LOCKED 1
#define RESERVED 2
#define BIASED 4
#define READER 8

#define WAKE(line) (1 << (line))
#define WANT(line) (4 << (line))
#define SPINNER_WANTS 16
#define GUARD 32
#define SPINNER 64
#define WRITER_WAITS 128
#define REVOKER 256
#define CALLED 512
#define ANY_WAKE (WAKE(0) | WAKE(1))
#define ANY_ASK (WANT(0) | WANT(1) | SPINNER_WANTS)

byte key;
short flags;

bit slot[2];  /* A rwlock's column of the slot table. */

bit freed;
#define TOUCH STEP; REQUIRE(use_after_free, !freed)

/* Together these two mean that the lines are being emptied after a fork. */
#define CHECK_RESETTING REQUIRE(false_reset, !HAS(flags, WAKE(0)) || !HAS(flags, CALLED))

/* The wake flags that were raised between an unlock's load and its store. They alone entitle a head to its timer. */
byte missed;

byte batched, came_along;  /* As in M. */

inline claim(who) { WHEN(!HAS(claimed, BIT(who))) SET(claimed, BIT(who)); SET(wakeups, BIT(who)) END }

/* claim_with_batch. */
inline claim_head(line) {
  WHEN(HAS(sleeping, WAKE(line)))
    TOUCH;
    CLEAR(sleeping, WAKE(line));
    d_step {
      WHEN(length[line] > 0) j = WAITER(line, (BUG(wakes_newest) -> length[line] - 1 : 0)); claim(j) END;
      for (i : 1 .. length[line] - 1) {
        j = WAITER(line, i);
        WHEN(!HAS(batched, BIT(j)) || !HAS(batched, BIT(WAITER(line, 0)))) break END;
        WHEN(!HAS(came_along, BIT(j))) SET(came_along, BIT(j)); claim(j) END
      }
      skip
    }
  END
}

inline wake_heads_and_unguard() {
  do
  :: TOUCH;
     sleeping = flags & ANY_WAKE;
     WHEN(sleeping == 0 && BUG(unguards_without_cas)) TOUCH END;
     WHEN(sleeping == 0) CLEAR(flags, GUARD); break END;
     CLEAR(flags, sleeping);
     WHEN(HAS(sleeping, WAKE(0))) SET(flags, CALLED) END;
     CLEAR(missed, sleeping);
     claim_head(1);
     claim_head(0)
  od
}

inline publish(next_key, noticed_flags) {
  key = next_key;
  WHEN(!HAS(flags, GUARD)) SET(missed, flags & ANY_WAKE & ~noticed_flags) END
}

/* The plain store waits here while its thread runs on, until memory takes it. Only the owner stores, so one entry
 * does. A thread's next atomic instruction waits for its own entry. */
byte buffer_owner = NOBODY, buffered_key, buffered_noticed;
#define DRAIN (buffer_owner != me)

active proctype store_buffer() {
end:
  do
  :: d_step {
       buffer_owner != NOBODY;
       REQUIRE(use_after_free, !freed);
       publish(buffered_key, buffered_noticed);
       buffer_owner = NOBODY; buffered_key = 0; buffered_noticed = 0
     }
  od
}

/* Takes `held`, and sets `committed`. The inline unlocks are the case in which no flag is set. */
inline unlock2() {
  do
  :: TOUCH;
     if
     :: HAS(flags, ANY_WAKE) && !HAS(flags, GUARD) && !BUG(drops_wake) ->
        TOUCH;
        WHEN(!HAS(flags, GUARD)) SET(flags, GUARD); wake_heads_and_unguard() END;
        WHEN(held != LOCKED) TOUCH; WHEN(key != held) break END END
     :: else ->
        released = (held == LOCKED -> 0 : held - READER);
        WHEN(HAS(flags, ANY_ASK) && !HAS(flags, GUARD) && !HAS(released, BIASED)) SET(released, RESERVED) END;
        if
        :: OPTION(spin) && (flags & (ANY_WAKE | ANY_ASK | CALLED)) == CALLED && !HAS(released, BIASED) ->
           SET(released, RESERVED)  /* The end of the waker's turn. */
        :: skip
        fi;
        noticed = (HAS(flags, GUARD) -> 0 : flags & ANY_WAKE);
        if
        :: !OPTION(strict) && held == LOCKED ->
           buffer_owner = me; buffered_key = released; buffered_noticed = noticed;
           committed = true
        :: else ->
           WHEN(!OPTION(strict)) TOUCH END;
           committed = key == held;
           WHEN(committed) publish(released, noticed) END
        fi;
        released = 0; noticed = 0;
        break
     fi
  od;
  held = 0;
  WHEN(BUG(touches_after_release)) DRAIN; TOUCH END;
  WHEN(wakeups != 0) DRAIN; post_wakeups() END
}
