/* The whole C API. Each header below is the reference for its part. */
#ifndef LOCK2_LOCK2_H
#define LOCK2_LOCK2_H

#include <lock2/async.h>
#include <lock2/atomic.h>
#include <lock2/await.h>
#include <lock2/barrier.h>
#include <lock2/combine.h>
#include <lock2/cond.h>
#include <lock2/cond_any.h>
#include <lock2/counters.h>
#include <lock2/deadline.h>
#include <lock2/held.h>
#include <lock2/hooks.h>
#include <lock2/latch.h>
#include <lock2/monitor.h>
#include <lock2/mutex.h>
#include <lock2/once.h>
#include <lock2/recursive.h>
#include <lock2/rwlock.h>
#include <lock2/semaphore.h>
#include <lock2/small_mutex.h>
#include <lock2/spin.h>
#include <lock2/version.h>
#include <lock2/wait.h>
#include <lock2/wait_group.h>
#include <lock2/waiter.h>

#endif
