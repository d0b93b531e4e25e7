#pragma once

namespace lock2::record {

// Counts the calling thread's open waits as ending now, because it is about to jump or to end. If one goes on after
// all, as a fiber's does, the rest is counted as a wait of its own.
void end_waits_of_this_thread();

}  // namespace lock2::record
