/* The lines of waiters and their records, as the locks see them. wait_list.pml checks that the linked list behaves as
 * these queues do, and m.pml that parking behaves as these three sets of threads do. */

byte queue[2 * MAX_THREADS], length[2];
#define WAITER(line, index) queue[(line) * MAX_THREADS + (index)]
#define OLDEST(line) (length[line] > 0 -> WAITER(line, 0) : NOBODY)

byte alive, claimed, posted;

inline enqueue(line) {
  WAITER(line, length[line]) = me;
  length[line]++
}

inline dequeue(line, who) {
  d_step {
    j = 0;
    for (i : 0 .. length[line] - 1) {
      WHEN(WAITER(line, i) != who) WAITER(line, j) = WAITER(line, i); j++ END
    }
    REQUIRE(departed_waiter, j == length[line] - 1);
    WAITER(line, j) = 0;
    length[line] = j
  }
}

/* Wakeups::post, in any order. */
#define POST(who)                                 \
  HAS(wakeups, BIT(who)) ->                       \
  REQUIRE(departed_waiter, HAS(alive, BIT(who))); \
  CLEAR(wakeups, BIT(who));                       \
  SET(posted, BIT(who))

inline post_wakeups() {
  do
  :: wakeups == 0 -> break
  :: else -> STEP; if :: POST(0) :: POST(1) :: POST(2) :: POST(3) fi
  od
}

#define IS_POSTED HAS(posted, BIT(me))

inline consume_post() {
  CLEAR(claimed, BIT(me));
  CLEAR(posted, BIT(me))
}

/* M::settle. The record is off the list, so nobody else can claim it. */
inline settle() {
  WHEN(HAS(claimed, BIT(me)) && !BUG(leaves_before_its_post)) STEP; IS_POSTED; consume_post() END
}
