#define _POSIX_C_SOURCE 200809L
#include "child.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void be_child(int errors, thread_function_t *function, void *argument) {
  const struct rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  signal(SIGSEGV, SIG_DFL); /* cmocka's handler would go on to the next test. */
  dup2(errors, STDERR_FILENO);
  alarm(PATIENCE / SECOND);
  function(argument);
  _exit(0);
}

child_t run_child(pid_t (*fork_function)(void), thread_function_t *function, void *argument) {
  FILE *errors = tmpfile();
  CHECK(errors != NULL);
  fflush(stdout);
  const pid_t pid = fork_function();
  CHECK(pid >= 0);
  if (pid == 0) be_child(fileno(errors), function, argument);
  int status = 0;
  while (waitpid(pid, &status, 0) != pid) CHECK(errno == EINTR);
  child_t child = {.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
                   .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0};
  CHECK(pread(fileno(errors), child.errors, sizeof child.errors - 1, 0) >= 0);
  fclose(errors);
  return child;
}

bool child_succeeds(pid_t (*fork_function)(void), thread_function_t *function, void *argument) {
  const child_t child = run_child(fork_function, function, argument);
  if (child.exit_code != 0) {
    fprintf(stderr, "child: exit code %d, signal %d\n%s", child.exit_code, child.signal, child.errors);
  }
  return child.exit_code == 0;
}
