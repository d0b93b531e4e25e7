#include "cmocka.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf skipped;

void skip(void) { longjmp(skipped, 1); }

void check_equal(const char *file, int line, intmax_t left, intmax_t right) {
  if (left == right) return;
  char what[64];
  snprintf(what, sizeof what, "%" PRIdMAX " != %" PRIdMAX, left, right);
  check_failed(file, line, what);
}

/* Whether a word of SKIPPED_TESTS is part of `name`. */
static bool is_left_out(const char *name) {
  char word[100];
  int length = 0;
  for (const char *rest = getenv("SKIPPED_TESTS"); rest != NULL && sscanf(rest, "%99s%n", word, &length) == 1;
       rest += length) {
    if (strstr(name, word) != NULL) return true;
  }
  return false;
}

static void run_test(const struct CMUnitTest *test) {
  static void *state; /* Static, to keep its value across the jump. */
  state = test->initial_state;
  printf("%s\n", test->name);
  fflush(stdout);
  CHECK(test->setup_func == NULL || test->setup_func(&state) == 0);
  if (setjmp(skipped) == 0) {
    if (is_left_out(test->name)) skip();
    test->test_func(&state);
  } else {
    printf("  skipped\n");
  }
  CHECK(test->teardown_func == NULL || test->teardown_func(&state) == 0);
}

int run_group(const struct CMUnitTest *tests, size_t count, int (*setup)(void **), int (*teardown)(void **)) {
  void *state = NULL;
  CHECK(setup == NULL || setup(&state) == 0);
  for (size_t index = 0; index < count; index++) run_test(&tests[index]);
  CHECK(teardown == NULL || teardown(&state) == 0);
  return 0;
}
