/* A lock's words and its entries in the commons: lib/core/word.hpp, commons.hpp and park.cpp. */

#define FREE 0
#define LOCKED 1
#define HANDED_OFF 4
#define FOR_READERS 6
#define SHARED 8
#define UPGRADABLE 16
#define SLOTS 32
#define BIASED 64

#define SLEEPING 1
#define DEEP 2
#define READERS_SLEEPING 16
#define READERS_DEEP 32
#define WRITER_WAITS 64

byte holder, flags, readers;
#define IS_HELD(state) HAS(state, LOCKED | SHARED)

byte spinners;  /* The set of threads whose tickets count. */
byte sleepers, nappers, waking;
bit first_sleeps;
#define SPINNERS ((spinners & 1) + (spinners >> 1 & 1) + (spinners >> 2 & 1) + (spinners >> 3 & 1) + (spinners >> 4))

/* A counter that is only ever compared is the set of threads whose reading of it is still current. */
byte same_wakeups, same_parkings, same_releases, same_serving, same_generation;
bit nobody;  /* The bucket has the token of the present count of wake-ups. */
#define COUNT_WAKEUP same_wakeups = 0; nobody = false

/* Threads of the same parity share a row. */
#define ROWS 2
#define OWN_ROW (me % ROWS)
#define EMPTY 0
#define IN_USE 1
#define MARKED 2
byte slot[ROWS];

byte on_key, on_flags;  /* Sets: the kernel's queues, or the line of Ms. */
#define QUEUED (on_key | on_flags)
#define ALL MAX_THREADS

/* The rest is for the properties. These are sets, */
byte inside;     /* between the return of a lock call and the release */
byte holding;    /* those, and readers that have published a slot */
byte writers;    /* in a call that may raise WRITER_WAITS */
byte releasing;  /* between the two readings of the parkings */
byte asleep;     /* in a nap or a sleep with no timer */
byte napping;
byte reading;    /* in a call for a plain read hold */
byte lingering;  /* keeping a read hold until the others are still */
byte absent;     /* finished, or yet to come */
/* and these are not. */
bit written;
bit buffered;      /* A release is in its CPU's store buffer. */
bit needs_nap;     /* A documented race has left a sleeper to its nap, */
bit needs_unlock;  /* or to the next unlock. */

#define TOUCH STEP; REQUIRE(use_after_free, !released)
#define RELEASED CLEAR(inside, ME); CLEAR(holding, ME); released = true

/* State::of, and the comparison in a CAS or a futex call. */
#define LOOK seen_holder = holder; seen_flags = flags; seen_readers = readers; SET(same_wakeups, ME)
#define SAME_KEY (holder == seen_holder && HAS(same_wakeups, ME))
#define SAME_FLAGS (flags == seen_flags && readers == seen_readers)
#define SAME_STATE (SAME_KEY && SAME_FLAGS)
#define FORGET_LOOK seen_holder = 0; seen_flags = 0; seen_readers = 0; CLEAR(same_wakeups, ME)

#define FORGET_AWAKE same_serving = (spinners == 0 -> same_serving : 0); spinners = 0; waking = 0
#define FORGET_SLEEPERS sleepers = 0; nappers = 0; waking = 0; first_sleeps = false; same_generation = 0

/* unpark. Priorities and requeueing can put the sleepers in any order. Leaves `count` at 0. */
inline wake_on_key(count) {
  WHEN(count == ALL) on_key = 0 END;
  do
  :: count > 0 && on_key != 0 -> TAKE_ANY(on_key); count--
  :: else -> break
  od;
  count = 0
}

/* drain_slots, after a LOOK. Sets `again` if the caller has to look once more. */
inline drain_slots(marks) {
  if
  :: HAS(holder, BIASED) -> CLEAR(holder, BIASED); again = true
  :: (holder & (SLOTS | BIASED)) == SLOTS ->
     again = true;
     do
     :: row < ROWS ->
        STEP;
        WHEN(slot[row] != EMPTY) again = false; WHEN(marks && !BUG(leaves_slots_unmarked)) slot[row] = MARKED END END;
        row++
     :: else -> row = 0; break
     od;
     TOUCH;
     WHEN((again || BUG(drops_a_slot)) && SAME_STATE) holder = (readers == 0 -> FREE : holder & ~SLOTS) END
  :: else
  fi
}
