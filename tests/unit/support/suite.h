/* What a cmocka test file includes. The suite keeps to assert_true, assert_false, assert_int_equal, skip and
 * cmocka_run_group_tests, so that it is easy to run where cmocka is not. */
#ifndef LOCK2_TESTS_SUITE_H
#define LOCK2_TESTS_SUITE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
/* cmocka needs the four above. */
#ifdef __cplusplus
extern "C" {
#endif
#include <cmocka.h>
#ifdef __cplusplus
}
#endif
#include <lock2/lock2.h>

#include "support.h"

static const char *const schedules_without_timers[] = {"default", "go", "off"};

static inline int arm_watchdog(void **state) {
  (void)state;
  watchdog("the test hangs", 2 * PATIENCE);
  return 0;
}

/* Defines a test, and lists it in an array of struct CMUnitTest. */
#define TEST(name) static void name(void **state __attribute__((unused)))
#define CASE(test) \
  { .name = #test, .test_func = (test), .setup_func = arm_watchdog }

#endif
