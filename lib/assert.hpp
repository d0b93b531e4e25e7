#pragma once

#include <lock2/detail/key.h>

// An invariant of the library's own. Builds without NDEBUG, such as the tests', abort if it does not hold.
#define LOCK2_ASSERT(condition) LOCK2_CHECK(condition, "broken invariant: " #condition)
