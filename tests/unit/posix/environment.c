/* LOCK2_SPIN. The program runs itself again, and is told which schedule to expect. */
#define _POSIX_C_SOURCE 200809L
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "child.h"
#include "suite.h"

static const char *program;

typedef struct setting {
  const char *value; /* Null: not set. */
  const char *expected;
} setting_t;

static void run_under(void *argument) {
  const setting_t *setting = argument;
  CHECK((setting->value == NULL ? unsetenv("LOCK2_SPIN") : setenv("LOCK2_SPIN", setting->value, 1)) == 0);
  CHECK(execl(program, program, setting->expected, (char *)NULL) == 0);
}

static lock2_spin_t seen_by_constructor;

__attribute__((constructor)) static void look_before_main(void) { seen_by_constructor = lock2_spin_get(); }

static int compare_schedule_with(const char *text) {
  lock2_spin_t expected;
  CHECK(lock2_spin_parse(text, &expected) == 0);
  CHECK(memcmp(&seen_by_constructor, &expected, sizeof expected) == 0);
  return 0;
}

TEST(a_good_value_is_in_force_before_main_and_prints_nothing) {
  setting_t settings[] = {{NULL, "default"}, {"", "default"},      {"off", "off"},
                          {"Go", "4x30+1"},  {" 5 us ", "5000ns"}, {"2x10+3\r", "2x10+3"}};
  for (size_t index = 0; index < COUNT_OF(settings); index++) {
    const child_t child = run_child(fork, run_under, &settings[index]);
    assert_int_equal(child.exit_code, 0);
    assert_int_equal(strlen(child.errors), 0);
  }
}

TEST(a_bad_value_gets_the_default_and_one_line_that_names_the_valid_forms) {
  const char *const values[] = {"fast", "5", "1001us", "go\ngo", "%s%n"};
  const char *const named[] = {"LOCK2_SPIN", "default", "go", "off", "5us", "4x30+1"};
  for (size_t index = 0; index < COUNT_OF(values); index++) {
    const child_t child = run_child(fork, run_under, &(setting_t){values[index], "default"});
    assert_int_equal(child.exit_code, 0);
    assert_int_equal(strcspn(child.errors, "\n") + 1, strlen(child.errors));
    for (size_t name = 0; name < COUNT_OF(named); name++) assert_true(strstr(child.errors, named[name]) != NULL);
  }
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      CASE(a_good_value_is_in_force_before_main_and_prints_nothing),
      CASE(a_bad_value_gets_the_default_and_one_line_that_names_the_valid_forms),
  };
  program = argv[0];
  return argc > 1 ? compare_schedule_with(argv[1]) : cmocka_run_group_tests(tests, NULL, NULL);
}
