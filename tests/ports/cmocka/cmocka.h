/* The little of cmocka that the suite uses, for targets that Debian has no cmocka for. A failure ends the program. */
#ifndef LOCK2_TESTS_CMOCKA_H
#define LOCK2_TESTS_CMOCKA_H

#include <setjmp.h>
#include <string.h>

#include "support.h"

LOCK2_BEGIN_C

struct CMUnitTest {
  const char *name;
  void (*test_func)(void **state);
  int (*setup_func)(void **state);
  int (*teardown_func)(void **state);
  void *initial_state;
};

#define assert_true(condition) CHECK(condition)
#define assert_false(condition) CHECK(!(condition))
#define assert_int_equal(left, right) check_equal(__FILE__, __LINE__, (intmax_t)(left), (intmax_t)(right))
#define assert_non_null(pointer) CHECK((pointer) != NULL)
#define assert_string_equal(left, right) CHECK(strcmp(left, right) == 0)
#define cmocka_unit_test_setup(test, setup) \
  { #test, test, setup, LOCK2_NULL, LOCK2_NULL }
#define cmocka_run_group_tests(tests, setup, teardown) run_group(tests, COUNT_OF(tests), setup, teardown)

void check_equal(const char *file, int line, intmax_t left, intmax_t right);
int run_group(const struct CMUnitTest *tests, size_t count, int (*setup)(void **), int (*teardown)(void **));
LOCK2_NORETURN void skip(void);

LOCK2_END_C

#endif
