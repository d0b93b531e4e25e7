/* Comes before every source file of the libraries, which need libc alone. Distributions and debug builds turn on
 * checks in the C++ library's headers that call into its runtime. This turns them off. A -U option could not, because
 * distributions pass the macros with -Wp,-D, which takes effect later. */
#pragma once

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#undef _GLIBCXX_ASSERTIONS
#undef _GLIBCXX_DEBUG
#undef _GLIBCXX_NO_ASSERTIONS
#define _GLIBCXX_NO_ASSERTIONS

#undef _LIBCPP_ENABLE_ASSERTIONS
#undef _LIBCPP_HARDENING_MODE
#define _LIBCPP_HARDENING_MODE _LIBCPP_HARDENING_MODE_NONE
/* NOLINTEND(bugprone-reserved-identifier) */
