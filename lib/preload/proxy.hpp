// glibc's wait unlocks and locks its mutex with internal calls, which cannot handle one of ours. So a process-shared
// condition waits on this mutex of glibc's instead. The waiter takes it before it lets go of its own, and signallers
// pass through it, so no signal falls between that unlock and the start of the wait.
#pragma once

#include <pthread.h>

namespace lock2::preload::proxy {

// Call holding the program's mutex. Returns the proxy, locked.
pthread_mutex_t* enter();

// Call holding the proxy.
void leave();

// Returns once every waiter that has entered is waiting.
void pass_through();

}  // namespace lock2::preload::proxy
