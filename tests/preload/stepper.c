#include "stepper.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { TRAP_FLAG = 0x100, LOCK_PREFIX = 0xf0, EXCHANGE = 0x87 };

/* Null outside the call. */
static on_step_t *volatile observer;

static void trap(int number, siginfo_t *info, void *context) {
  (void)number;
  (void)info;
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  on_step_t *on_step = observer;
  observer = NULL; /* It may jump out. */
  if (on_step != NULL && on_step((const unsigned char *)registers[REG_RIP])) observer = on_step;
  registers[REG_EFL] = observer != NULL ? registers[REG_EFL] | TRAP_FLAG : registers[REG_EFL] & ~TRAP_FLAG;
}

static void catch_traps(void) {
  const struct sigaction action = {.sa_sigaction = trap, .sa_flags = SA_SIGINFO};
  CHECK(sigaction(SIGTRAP, &action, NULL) == 0);
}

void step_through(thread_function_t *function, void *argument, on_step_t *on_step) {
  catch_traps();
  observer = on_step;
  __asm__ volatile("int3" ::: "memory");
  function(argument);
  observer = NULL;
}

void step_from(const unsigned char *address, long visits, thread_function_t *function, void *argument,
               on_step_t *on_step) {
  struct perf_event_attr event = {
      .type = PERF_TYPE_BREAKPOINT,
      .size = sizeof event,
      .bp_type = HW_BREAKPOINT_X,
      .bp_addr = (uintptr_t)address,
      .bp_len = sizeof(long),
      .sample_period = (uint64_t)visits,
      .exclude_kernel = true,
      .sigtrap = true,
      .remove_on_exec = true,
  };
  catch_traps();
  const int breakpoint = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
  observer = on_step;
  function(argument);
  observer = NULL;
  if (breakpoint >= 0) close(breakpoint);
}

bool is_atomic(const unsigned char *instruction) { return *instruction == LOCK_PREFIX || *instruction == EXCHANGE; }

bool is_system_call(const unsigned char *instruction) { return instruction[0] == 0x0f && instruction[1] == 0x05; }
