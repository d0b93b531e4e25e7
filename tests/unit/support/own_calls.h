/* A seccomp filter on the test's own system calls. It cannot be undone, so it is for a child process. Linux only. */
#ifndef LOCK2_TESTS_OWN_CALLS_H
#define LOCK2_TESTS_OWN_CALLS_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "support.h"

/* The actions are SECCOMP_RET_* values: one for the call with that number, and one for all others. */
static inline void filter_own_calls(unsigned number, unsigned action, unsigned otherwise) {
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, otherwise),
  };
  const struct sock_fprog program = {COUNT_OF(filter), filter};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

#endif
