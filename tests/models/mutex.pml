/* The mutex. lock2.pml has its steps and the options.
 *
 * Operations  w    A thread locks and unlocks. The last to do so frees the mutex.
 *             f    A fiber, a coroutine or an io_uring request does.
 *             W, F The same with a deadline, which may pass at any time. */
#define IS_FIBER (OPERATION == 'f' || OPERATION == 'F')
#include "harness.pml"
#include "lock2.pml"

byte users;

proctype thread(byte me) {
  LOCK2_LOCALS;
  byte done;
  bit frees;
  atomic {
    do
    :: OPERATION == 0 -> break
    :: else ->
       WHEN(IS_HOSTED) STEP_WHEN(CAN_RUN); RUN END;
       is_timed = OPERATION == 'W' || OPERATION == 'F';
       lock2();
       users--;
       WHEN(holds) frees = users == 0; unlock2() END;
       WHEN(frees) mutex_is_freed = true END;
       YIELD;
       done++
    od;
    may_be_interrupted = false;
    SET(finished, ME);
    WHEN(finished == EVERYBODY) REQUIRE(leftovers, STATE == OPEN) END
  }
}

init {
  read_scenario();
  d_step { for (i : 0 .. MAX_THREADS * MAX_OPERATIONS - 1) { users = users + (script[i] != 0) }; skip }
  run_threads()
}
