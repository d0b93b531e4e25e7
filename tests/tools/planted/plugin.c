/* Built twice, to put frames of different sizes and names at the same addresses. */
__attribute__((noinline)) void NAME(void (*callback)(void)) {
  volatile char frame[SIZE];
  frame[0] = 0;
  callback();
  frame[1] = frame[0];
}

void enter(void (*callback)(void)) { NAME(callback); }
