/* What all the models share: the scheduler, the options and the properties.
 *
 * A thread's body is one atomic block that lets others run only at a STEP, and where it blocks. A STEP comes before
 * each access to shared memory. A load and the CAS that depends on it alone share one, since a failed CAS is retried.
 * STEP_WHEN also blocks until its condition holds.
 *
 * A verifier is compiled once, and reads its scenario from the environment: THREADS holds one string of operations
 * for each thread, between commas, and each option, bug or waiver that is on has a variable.
 * run.py declares those in switches.pml. */

#define MAX_THREADS 5
#define MAX_OPERATIONS 4
#define NOBODY 7

byte started;
chan turn = [0] of { bit };
#define STEP_WHEN(condition) \
  turn?eval(!(condition)); printf(__FILE__); printf(":%d thread %d", __LINE__, me); SHOW_STATE
#define STEP STEP_WHEN(true)

#include "switches.pml"
#define OPTION(name) option_##name
#define BUG(name) bug_##name

/* A search with a planted bug waives every property but the one that must catch it. */
#define REQUIRE(property, condition) assert(waive_##property || (condition))

hidden byte threads, script[MAX_THREADS * MAX_OPERATIONS], i, j;
#define OPERATION script[me * MAX_OPERATIONS + done]

#define SET(word, bits) word = word | (bits)
#define CLEAR(word, bits) word = word & ~(bits)
#define HAS(word, bits) (((word) & (bits)) != 0)
#define BIT(thread) (1 << (thread))
#define ME BIT(me)
#define EVERYBODY (BIT(threads) - 1)

/* Not for the start of a choice, where the `else` would take in the other choices. */
#define WHEN(condition) if :: else -> skip :: (condition) ->
#define END fi

inline read_scenario() {
  read_switches();
  c_code {
    const char *letter = getenv("THREADS");
    int at = 0;
    for (threads = 1; *letter; letter++) {
      if (*letter == ',') at = threads++ * MAX_OPERATIONS; else script[at++] = *letter;
    }
  }
}

/* The model defines the proctype `thread`. The rendezvous passes control to any one of them that is at a STEP. */
inline run_threads() {
  atomic {
    do
    :: started < threads -> run thread(started); started++
    :: else -> break
    od
  }
end:
  do
  :: turn!0
  od
}

/* Takes any one thread out of a set that is not empty. */
#define TAKE(set, thread) HAS(set, BIT(thread)) -> CLEAR(set, BIT(thread))
#define TAKE_ANY(set) if :: TAKE(set, 0) :: TAKE(set, 1) :: TAKE(set, 2) :: TAKE(set, 3) :: TAKE(set, 4) fi
