// The test support, for C++.
#pragma once

#include <lock2/lock2.hpp>

#include "support.h"
extern "C" {
#include "suite.h"
}

#define CPP_CASE(test) cmocka_unit_test_setup(test, arm_watchdog)

template <class Function>
bool on_another_thread(Function function) {
  bool result = false;
  std::thread([&] { result = function(); }).join();
  return result;
}
