/* lib/mutex.hpp and lib/rwlock.{hpp,cpp}: the ways to take and give back a hold. The mutex is the write gate, less
 * WRITER_WAITS. The count of overlaps is left out: with the option `bias`, any reader may decide to bias the lock. */

#define IS_MUTEX OPTION(mutex)
#define FAIR OPTION(fair)
#define PREFER_READERS OPTION(prefer_readers)
#define PREFER_WRITERS OPTION(prefer_writers)

#define NEWCOMER 0
#define ASKING_SPINNER 1
#define HEAD 2
#define ABOVE_ALL 3
#define ASKS_ABOVE \
  (rank == NEWCOMER -> ANY_ASK : (rank == ASKING_SPINNER -> WANT(0) | WANT(1) : (rank == HEAD && line == 0 -> WANT(1) : 0)))

#define BARRIERS (PREFER_READERS -> 0 : WRITER_WAITS | SPINNER_WANTS)

/* Threads 0 and 2 collide in the slot table. */
#define OWN_ROW (me % 2)

inline try_clear_slot(index) {
  TOUCH;
  committed = slot[index];
  slot[index] = 0
}

/* One round of release_read_hold. Sets `committed` if the hold is gone, and `revokes` if no slot had one. */
inline try_release_read_hold() {
  TOUCH;
  if
  :: key >= 2 * READER -> key = key - READER; committed = true
  :: key / READER == 1 -> held = key; unlock2()
  :: else ->
     REQUIRE(exclusion, HAS(key, BIASED));  /* Otherwise the caller's hold has vanished. */
     try_clear_slot(0);
     WHEN(!committed) try_clear_slot(1) END;
     revokes = !committed
  fi
}

/* revoke_bias, if `revokes`, and release_read_hold, `owed` times. In the source they call each other. */
inline revoke_and_release() {
  do
  :: revokes && !scanning ->
     TOUCH;
     revokes = false;
     WHEN(!HAS(flags, REVOKER))
       SET(flags, REVOKER);
       if  /* Only the holder of REVOKER changes BIASED. */
       :: HAS(key, BIASED) -> scanning = true
       :: else -> TOUCH; CLEAR(flags, REVOKER)
       fi
     END
  :: scanning && !surplus && row < 2 ->
     TOUCH;
     WHEN(slot[row])
       WHEN(!BUG(revoker_drops_a_hold)) TOUCH; key = key + READER END;
       try_clear_slot(row);
       surplus = !committed;
       committed = false
     END;
     row++
  :: scanning && !surplus && row == 2 ->
     TOUCH; key = key + READER - BIASED;
     TOUCH; CLEAR(flags, REVOKER);
     scanning = false; row = 0;
     owed++
  :: surplus || (owed > 0 && !scanning && !revokes) ->
     try_release_read_hold();
     WHEN(scanning) revokes = false END;
     WHEN(committed) if :: surplus -> surplus = false :: else -> owed-- fi END;
     committed = false
  :: else -> break
  od
}

/* Sets `taken`. */
inline try_read_biased() {
  TOUCH;
  WHEN(HAS(key, BIASED))
    TOUCH;
    WHEN(!slot[OWN_ROW])
      slot[OWN_ROW] = 1;
      TOUCH;
      WHEN(!HAS(flags, REVOKER | BARRIERS) || BUG(reader_ignores_revoker)) TOUCH; taken = HAS(key, BIASED) END;
      WHEN(!taken) try_clear_slot(OWN_ROW); taken = !committed; committed = false END
    END
  END
}

inline bias() {
  TOUCH;
  WHEN(length[0] == 0)
    TOUCH;
    WHEN(!HAS(flags, REVOKER))
      SET(flags, REVOKER);
      TOUCH; SET(key, BIASED);
      TOUCH; CLEAR(flags, REVOKER);
      revokes = HAS(flags, ANY_WAKE) && !BUG(bias_ignores_a_sleeper);
      revoke_and_release()
    END
  END
}

#define JOINS (seen >= BIASED)
#define MINDS_BARRIERS (reads && !PREFER_READERS && (JOINS || PREFER_WRITERS) && !(FAIR && rank == HEAD))

/* Sets `taken`. The inline fast paths are the case in which the key is zero. */
inline try_take() {
  WHEN(OPTION(bias) && (!reads || (rank == ABOVE_ALL && !BUG(bias_bars_readers))))
    TOUCH;
    revokes = HAS(key, BIASED);
    WHEN(revokes && reads) TOUCH; revokes = HAS(flags, BARRIERS & WRITER_WAITS) END;
    revoke_and_release()
  END;
  do
  :: TOUCH;
     seen = key;
     WHEN(HAS(seen, LOCKED) || (!reads && JOINS && !BUG(writer_ignores_readers))) break END;
     WHEN(HAS(seen, RESERVED) && ASKS_ABOVE != 0) TOUCH; WHEN(HAS(flags, ASKS_ABOVE)) break END END;
     WHEN(MINDS_BARRIERS) TOUCH; WHEN(HAS(flags, (rank == NEWCOMER -> BARRIERS : WRITER_WAITS))) break END END;
     WHEN(MINDS_BARRIERS || (HAS(seen, RESERVED) && ASKS_ABOVE != 0) || BUG(takes_without_cas)) TOUCH END;
     WHEN(key == seen || BUG(takes_without_cas))
       key = (reads -> (seen & ~RESERVED) + READER : LOCKED);
       taken = true;
       break
     END
  od;
  seen = 0;
  if
  :: taken && reads && OPTION(bias) && !HAS(key, BIASED) -> bias()
  :: skip
  fi
}

inline give_back() {
  if
  :: reads -> owed = 1; revoke_and_release()
  :: else -> held = LOCKED; unlock2(); committed = false
  fi;
  taken = false
}
