// The standard's own names for threads, so that a port changes only the namespace. jthread and the stop tokens need
// a C++20 library.
#pragma once

#include <lock2/detail/cxx17.hpp>
#if LOCK2_HAS_CXX17

#include <thread>
#ifdef __cpp_lib_jthread
#include <stop_token>
#endif

namespace lock2 {

// NOLINTBEGIN(misc-unused-using-decls, misc-unused-alias-decls)
namespace this_thread = std::this_thread;
using std::thread;

#ifdef __cpp_lib_jthread
using std::jthread;
using std::nostopstate;
using std::nostopstate_t;
using std::stop_callback;
using std::stop_source;
using std::stop_token;
#endif
// NOLINTEND(misc-unused-using-decls, misc-unused-alias-decls)

}  // namespace lock2

#endif
