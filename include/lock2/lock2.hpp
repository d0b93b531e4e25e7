// The whole C++ API, for C++17 and later, with or without exceptions and RTTI. The types behave as their namesakes in
// std:: do; each header below says where they differ.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <lock2/lock2.h>

#include <lock2/barrier.hpp>
#include <lock2/condition_variable.hpp>
#include <lock2/coroutine.hpp>
#include <lock2/guarded.hpp>
#include <lock2/guards.hpp>
#include <lock2/latch.hpp>
#include <lock2/monitor.hpp>
#include <lock2/mutex.hpp>
#include <lock2/semaphore.hpp>
#include <lock2/shared_mutex.hpp>
#include <lock2/small_mutex.hpp>
#include <lock2/thread.hpp>
#include <lock2/wait.hpp>
#include <lock2/wait_group.hpp>

#endif
