/* lib/rwlock/holds.cpp, for rwlock.pml. Each inline that can fail leaves its result in `ok`. */

#define ROW (OPTION(long_rows) -> 2 : 1)
#define GROUP(thread) (OPTION(reused) -> 1 : BIT(thread))
#define ACCEPTS (!HAS(readers, CLOSED) && !IS_ALL_COUNTED(readers) && HAS(groups, GROUP(me)))
#define IS_ALL_COUNTED(value) (HAS(value, HANDED_OVER) && !BUG(entries_during_hand_over))
#define OPEN_TO(group) groups = GROUPS_IN_USE | (group); CLEAR(readers, CLOSED)
#define RAISE_COUNT readers = (readers & ~(BUG(stays_alone) -> 0 : ALONE)) + ONE

/* find_entry: one step for each entry in the groups of `left`. */
#define FOR_ENTRIES(index, left) \
  do :: index == threads * ROW -> break :: else -> WHEN(HAS(left, GROUP(index / ROW))) STEP
#define END_FOR(index, left) END; index++ od; index = 0; left = 0

inline sweep() {
  ok = true;
  WHEN(!is_swept)
    TOUCH;
    scan = !is_swept;
    FOR_ENTRIES(at, scan);
      WHEN(entry[at] != FREE)
        TOUCH;
        if
        :: is_swept
        :: !is_swept && BUG(sweeps_without_mutex) -> STEP; entry[at] = FREE
        :: !is_swept && !BUG(sweeps_without_mutex) ->
           TOUCH;
           WHEN(HAS(key, HELD)) ok = false; break END;
           SET(key, HELD);
           STEP;
           WHEN(entry[at] != FREE) TOUCH; WHEN(!is_swept) STEP; entry[at] = FREE END END;
           write_unlock()
        fi
      END
    END_FOR(at, scan);
    WHEN(ok) TOUCH; is_swept = true END
  END
}

/* Place::exchange, which leaves the entry's index in `own`. Others never make an entry in a thread's row. */
inline exchange(from, to) {
  STEP;
  own = (entry[me * ROW] == from -> me * ROW : me * ROW + ROW - 1);
  ok = is_swept && entry[own] == from;
  WHEN(ok) entry[own] = to END
}

inline add_entry(kind) {
  if :: OPTION(no_room) && me == 0 -> ok = false :: else -> sweep() fi;
  WHEN(ok) exchange(FREE, kind) END
}

#define IF_OPEN 0
#define PAST_WRITER 1
#define ANYWAY 2

inline announce_reader() {
  TOUCH;
  ok = !BARS_READERS;
  WHEN(ok) SET(key, WAS_READ) END
}

inline try_counted_hold(when) {
  do
  :: read_readers();
     ok = !HAS(seen, CLOSED) || when == ANYWAY || BUG(passes_writer_inside);
     WHEN(when == IF_OPEN) announce_reader() END;
     WHEN(!ok) break END;
     TOUCH;
     WHEN(READERS_ARE_AS_SEEN) OPEN_TO(0); RAISE_COUNT; break END
  od;
  forget_readers();
  WHEN(ok)
    add_entry(NOTE);
    own = 0;
    TOUCH;
    if :: ok -> OPEN_TO(GROUP(me)) :: else -> untracked++ fi;
    ok = true
  END
}

inline remove_stale_notes() {
  TOUCH;
  seen = untracked;
  WHEN(seen != 0 && !BUG(keeps_untracked))
    TOUCH;
    WHEN(HAS(readers, ALONE)) TOUCH; WHEN(untracked == seen) untracked = 0 END END
  END;
  seen = 0;
  TOUCH;
  note_scan = GROUPS_IN_USE;
  FOR_ENTRIES(note_at, note_scan);
    WHEN(entry[note_at] == NOTE)
      TOUCH;
      WHEN(HAS(readers, ALONE)) STEP; WHEN(entry[note_at] == NOTE) entry[note_at] = FREE END END
    END
  END_FOR(note_at, note_scan)
}

inline lower_count() {
  do
  :: TOUCH;
     WHEN(COUNT != 1 || !HAS(readers, HANDED_OVER) || HAS(readers, ALONE)) break END;
     SET(readers, ALONE);
     remove_stale_notes()
  od;
  ok = COUNT != 0;
  WHEN(ok)
    readers = readers - ONE;
    WHEN(COUNT == 0)
      wakes = HAS(readers, WRITER_ASLEEP);
      CLEAR(readers, WRITER_ASLEEP | HANDED_OVER | ALONE | (BUG(last_reader_drops_request) -> GIVE_WAY : 0));
      WHEN(wakes) wakes = false; STEP; on_count = 0 END
    END
  END
}

inline move_to_count(index) {
  do
  :: WHEN(!IS_HOLD(entry[index])) break END;
     was_marked = entry[index] == MARKED;
     TOUCH;
     REQUIRE(exclusion, !HAS(readers, CLOSED));
     RAISE_COUNT;
     STEP;
     WHEN(entry[index] == (was_marked -> MARKED : HOLD)) entry[index] = NOTE; break END;
     was_marked = false;
     lower_count();
     WHEN(BUG(skips_newly_marked)) break END;
     STEP
  od;
  was_marked = false
}

inline move_holds_to_count() {
  TOUCH;
  scan = GROUPS_IN_USE;
  FOR_ENTRIES(at, scan);
    move_to_count(at)
  END_FOR(at, scan);
  ok = false
}

inline count_if_marked() {
  STEP;
  WHEN(entry[own] == MARKED) move_to_count(own) END
}

inline mark_a_hold() {
  TOUCH;
  ok = false;
  scan = GROUPS_IN_USE;
  FOR_ENTRIES(at, scan);
    WHEN(IS_HOLD(entry[at]))
      STEP;
      WHEN(IS_HOLD(entry[at])) entry[at] = MARKED; ok = true; break END
    END
  END_FOR(at, scan)
}

inline confirm_or_undo() {
  ok = false;
  do
  :: TOUCH;
     WHEN(!BARS_READERS || BUG(trusts_entry)) TOUCH; WHEN(ACCEPTS) ok = true; break END END;
     read_readers();
     WHEN(IS_ALL_COUNTED(seen)) break END;
     announce_reader();
     WHEN(!ok) break END;
     ok = false;
     TOUCH;
     WHEN(READERS_ARE_AS_SEEN) OPEN_TO(GROUP(me)) END;
     forget_readers()
  od;
  forget_readers();
  WHEN(!ok)
    STEP;
    if
    :: entry[own] == HOLD -> entry[own] = FREE
    :: else -> WHEN(!BUG(keeps_marked_entry)) count_if_marked() END; ok = !BUG(abandons_moved_entry)
    fi
  END
}

inline try_new_hold() {
  announce_reader();
  WHEN(ok)
    add_entry(HOLD);
    WHEN(ok) confirm_or_undo() END;
    own = 0;
    WHEN(!ok) try_counted_hold(IF_OPEN) END
  END
}

inline is_reader() {
  TOUCH;
  ok = HAS(GROUPS_IN_USE, GROUP(me));
  TOUCH;
  if
  :: untracked != 0 && !BUG(ignores_untracked) -> ok = true
  :: else -> WHEN(ok) STEP; ok = (entry[me * ROW] | entry[me * ROW + ROW - 1]) != FREE END
  fi
}

inline has_reader() {
  ok = seen >= ONE;
  scan = (ok || HAS(seen, CLOSED) -> 0 : seen_groups);
  FOR_ENTRIES(at, scan);
    WHEN(IS_HOLD(entry[at])) ok = true; break END
  END_FOR(at, scan);
  WHEN(!ok) TOUCH; ok = COUNT != 0 END
}

inline read_unlock() {
  exchange(HOLD, FREE);
  WHEN(!ok)
    own = (entry[me * ROW] == MARKED -> me * ROW : me * ROW + ROW - 1);
    count_if_marked();
    exchange(NOTE, FREE);
    own = 0;
    WHEN(!ok) TOUCH; WHEN(untracked != 0) untracked--; ok = true END END;
    WHEN(!ok)
      TOUCH;
      REQUIRE(exclusion, !HAS(readers, CLOSED));
      RAISE_COUNT;
      SET(readers, HANDED_OVER);
      move_holds_to_count();
      lower_count()
    END;
    lower_count()
  END;
  own = 0
}
