// What the planted programs share. Each runs the scenario that its first argument names.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <mutex>
#include <thread>

#include "support.h"

// Keeps a function in the stack under its own name.
#define FRAME [[gnu::noinline]]
#define SCENARIO(name) \
  { #name, name }

struct Scenario {
  const char* name;
  void (*run)();
};

inline int run_scenario(int argc, char** argv, std::initializer_list<Scenario> scenarios) {
  alarm(PATIENCE / SECOND * 2);
  for (const Scenario& scenario : scenarios) {
    if (argc < 2 || std::strcmp(argv[1], scenario.name) != 0) continue;
    scenario.run();
    return 0;
  }
  return 2;
}

inline void say(const char* line) {
  std::puts(line);
  std::fflush(stdout);
}

template <class Mutex>
FRAME void take_second(Mutex& mutex) {
  const std::lock_guard guard(mutex);
}

template <class First, class Second>
FRAME void take_both(First& first, Second& second) {
  const std::lock_guard guard(first);
  take_second(second);
}

template <class First, class Second>
void both_ways(First& first, Second& second) {
  take_both(first, second);
  take_both(second, first);
}

inline bool is_asleep(pid_t thread) {
  char text[256];
  std::snprintf(text, sizeof text, "/proc/self/task/%d/stat", thread);
  std::FILE* file = std::fopen(text, "r");
  CHECK(file != nullptr && std::fgets(text, sizeof text, file) != nullptr);
  std::fclose(file);
  return std::strstr(text, ") S ") != nullptr;
}

// Returns once `function` has gone to sleep on a new thread.
template <class Function>
std::thread start_blocked(Function function) {
  std::atomic<pid_t> id{0};
  std::thread thread([&id, function] {
    id = gettid();
    function();
  });
  AWAIT(id != 0 && is_asleep(id));
  return thread;
}

inline void in_child(void (*function)()) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(PATIENCE / SECOND * 2);
    function();
    _exit(0);
  }
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}
