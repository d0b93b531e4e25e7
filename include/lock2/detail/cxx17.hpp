// Every C++ header starts with this one, and is empty for an older language, so that this is the only error. Not part
// of the API.
#pragma once

#if __cplusplus >= 201703L || (defined(_MSVC_LANG) && _MSVC_LANG >= 201703L)
#define LOCK2_HAS_CXX17 1
#else
#define LOCK2_HAS_CXX17 0
#error "lock2's C++ headers need C++17 (-std=c++17 or /std:c++17); <lock2/lock2.h> works without it"
#endif
