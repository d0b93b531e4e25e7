/* Runs a call one instruction at a time, with x86's trap flag. One thread at a time may use it. */
#ifndef LOCK2_TESTS_STEPPER_H
#define LOCK2_TESTS_STEPPER_H

#include "support.h"

/* It runs in a signal handler before the instruction at `next`, and may jump out. It returns false to let the rest of
 * the call run freely. */
typedef bool on_step_t(const unsigned char *next);

void step_through(thread_function_t *function, void *argument, on_step_t *on_step);

/* The same, but the call runs freely until it has come to `address` `visits` times. That is far quicker. Where the
 * system allows no hardware breakpoint, `on_step` is never called. */
void step_from(const unsigned char *address, long visits, thread_function_t *function, void *argument,
               on_step_t *on_step);

bool is_atomic(const unsigned char *instruction);
bool is_system_call(const unsigned char *instruction);

#endif
