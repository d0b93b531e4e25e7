/* The mutex and the rwlock, which share their word, their wait loop and their release.
 *
 * Operations  w, r    Lock for writing or reading, and unlock. A capital has a deadline, which may pass at any time.
 *             n       Read past a waiting writer, as a nested reader does.
 *             d       Write, downgrade and unlock.
 *             u, U    Take the upgradable hold, upgrade and unlock. The capital's upgrade has a deadline.
 *             l       Write, but only once the others are stuck in a way that the next unlock has to repair.
 * Options     mutex, prefer_readers, prefer_writers    The kind of lock, if not the fair rwlock.
 *             spin       Waiters may spin.
 *             first      A mutex's waiter may sleep first, on the flags.
 *             naps       A nap may end at any time, and not only when nothing else can happen.
 *             buffer     The plain store may reach memory after the second reading of the parkings.
 *             overdue    Any release may find that a sleeper's turn has come.
 *             signals    Any sleep may be interrupted, or get a stray wake-up.
 *             forgets    The counts of sleepers may be lost at any time, as when they overflow.
 *             stop       One thread that holds nothing may stop for good, at any step.
 *             forked     The counts start with two spinners that do not exist.
 *             preload    Sleepers are woken one at a time.
 *             ms         Waiters sleep in the line of Ms, and not in the kernel's queue.
 *             lingers    A reader may keep its hold until the others are still, to show who waits for it.
 *             bias       Any reader or write unlock may bias the lock. With `biased` it starts so. */
#define SHOW_STATE                                                                                                 \
  printf(" holder %x flags %x readers %d slots %d %d", holder, flags, readers, slot[0], slot[1]);                  \
  printf(" spinners %x sleepers %d nappers %d waking %d", spinners, sleepers, nappers, waking);                    \
  printf(" queued %x %x stopped %x\n", on_key, on_flags, stopped)
#include "harness.pml"
#include "lock_state.pml"

/* No thread can move, unless a timer ends its sleep. */
#define QUIET (((asleep & QUEUED) | absent | lingering | stopped) == EVERYBODY)
#define WAITING (asleep & ~stopped)
#define STUCK (QUIET && lingering == 0 && WAITING != 0 && (napping & WAITING) == 0)

/* The sleepers that README.md says may have to wait for one more unlock. */
#define NEEDS_UNLOCK (needs_unlock || HAS(stopped & releasing, ~same_parkings))
byte latecomer;  /* A set. */

#include "lock_wait.pml"
#include "lock_release.pml"

#define USES_SLOTS (OPTION(bias) || OPTION(biased))

/* try_read_biased. Sets `acquired`, or leaves a hold `owed`. */
inline try_read_biased() {
  STEP;
  WHEN(HAS(holder, BIASED))
    STEP;
    WHEN(slot[OWN_ROW] == EMPTY)
      slot[OWN_ROW] = IN_USE;
      SET(holding, ME);
      STEP;
      acquired = HAS(holder, BIASED) || BUG(reader_looks_once);
      retreats = !acquired;
      owed = retreats
    END
  END
}

/* note_meeting. */
inline may_bias() {
  if
  :: OPTION(bias) && !HAS(holder, BIASED) ->
     STEP;
     WHEN(!HAS(flags, SLEEPING | READERS_SLEEPING | WRITER_WAITS) || BUG(bias_ignores_a_sleeper))
       SET(holder, SLOTS | BIASED);
       WHEN(!BUG(biases_in_silence)) COUNT_WAKEUP END
     END
  :: skip
  fi
}

/* try_read_unlock_biased. Leaves a hold `owed` if it fails. */
inline try_read_unlock_biased() {
  owed = 1;
  WHEN(USES_SLOTS)
    STEP;
    WHEN(HAS(holder, BIASED))
      STEP;
      WHEN(slot[OWN_ROW] == IN_USE) slot[OWN_ROW] = EMPTY; owed = 0; CLEAR(inside, ME); CLEAR(holding, ME) END
    END
  END
}


#define IS(letter) (OPERATION == letter)

proctype thread(byte me) {
  byte done, gate, phase, rank, role, timer, raised, row, wakes, owed, next_holder;
  byte seen_holder, seen_flags, seen_readers;
  bit acquired, released, timed, has_napped, unwoken, again, first, slow, retreats, from_slot, cleared;
  bit is_first, ends_claim, unbars, wakes_all, wakes_flags, writer_waits, bars_readers;
  atomic {
    !IS('l') || (STUCK && NEEDS_UNLOCK);
    CLEAR(absent, ME);
    CLEAR(latecomer, ME);
next:
    WHEN(OPERATION == 0) goto finish END;
    gate = (IS('r') || IS('R') || IS('n') -> READ : (IS('u') || IS('U') -> READ_UPGRADABLE : WRITE));
    WHEN(gate == READ && USES_SLOTS) try_read_biased(); WHEN(retreats) goto unlock END END;
    WHEN(gate == WRITE && !OPTION(mutex))
      STEP;
      WHEN(holder == FREE) holder = LOCKED; acquired = true; SET(holding, ME) END
    END;
lock:
    WHEN(!acquired)
      timed = IS('W') || IS('R') || gate == UPGRADE && IS('U');
      wait();
      WHEN(acquired && READS) may_bias() END;
      WHEN(unbars) unbars = false; STEP; waking_readers(); deliver() END
    END;
    WHEN(acquired)
      REQUIRE(exclusion, !written && (READS || (inside & ~ME) == 0));
      written = !READS;
      SET(inside, ME);
      acquired = false
    END;
    WHEN(gate == READ_UPGRADABLE) gate = UPGRADE; goto lock END;
    WHEN(HAS(inside, ME))
      gate = WRITE;
      WHEN(IS('d') || (IS('U') && !written)) weaken() END;
      if
      :: OPTION(lingers) && !written -> SET(lingering, ME); STEP; CLEAR(lingering, ME)
      :: skip
      fi;
      WHEN(!written) try_read_unlock_biased(); WHEN(owed == 0) goto end_operation END END;
unlock:
      release();
      WHEN(gate == READ) goto lock END
    END;
end_operation:
    gate = WRITE;
    done++;
    goto next;
finish:
    done = 0;
    SET(absent, ME)
  }
}

inline stop(victim) {
  OPTION(stop) && stopped == 0 && victim < threads && !HAS(holding | absent, BIT(victim));
  stopped = BIT(victim);
  needs_unlock = needs_unlock || (OPTION(preload) && !HAS(asleep & QUEUED, stopped));
  WHEN(!OPTION(ms)) CLEAR(on_key, stopped); CLEAR(on_flags, stopped) END
}

#define HAS_NO_HOLD ((!IS_HELD(holder) || HAS(holder, SLOTS)) && readers + slot[0] + slot[1] == 0)
#define HAS_NO_WAITER (spinners + sleepers + nappers + waking == 0)
#define IS_EXCUSED (needs_nap || stopped != 0 || OPTION(forked))

proctype world() {
  do
  :: d_step { stop(0) } :: d_step { stop(1) } :: d_step { stop(2) } :: d_step { stop(3) } :: d_step { stop(4) }
  :: d_step { OPTION(forgets) && sleepers > 0 -> FORGET_SLEEPERS }
  :: d_step {
       QUIET ->
       REQUIRE(deadlock, !STUCK || (latecomer != 0 && NEEDS_UNLOCK));
       REQUIRE(lost_wakeup, WAITING == 0 || lingering != 0 || IS_EXCUSED);
       REQUIRE(needless_wait, lingering == 0 || !HAS(WAITING, reading) || writers != 0 || IS_EXCUSED);
       REQUIRE(leftovers, absent != EVERYBODY || (HAS_NO_HOLD && (HAS_NO_WAITER || OPTION(forked))))
     }
  od
}

init {
  read_scenario();
  atomic {
    WHEN(OPTION(biased)) holder = SHARED | SLOTS | BIASED END;
    WHEN(OPTION(forked)) spinners = BIT(3) | BIT(4) END;
    for (i : 0 .. threads - 1) { WHEN(script[i * MAX_OPERATIONS] == 'l') latecomer = BIT(i) END }
    absent = latecomer;
    run world()
  }
  run_threads()
}
