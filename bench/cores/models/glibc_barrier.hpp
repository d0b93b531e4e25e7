// The shape of glibc's barrier: a count of arrivals, a round that the last one advances, and a count of departures.
// Waiters never spin. glibc has no latch, so this stands for one too.
#pragma once

#include "bench/cores/models/steps.hpp"

namespace lock2::cores::models {

struct GlibcBarrier {
  void expect(unsigned threads) { count = threads; }

  void arrive_and_wait(std::uint64_t /*round*/) {
    const Word place = fetch_add(arrived, 1) + 1;
    Word passed = load(admitted);
    if (place == passed + count && exchange_if(admitted, passed, place)) {
      wake_all(admitted);
    } else {
      for (; place > passed; passed = load(admitted)) sleep_on(admitted, passed);
    }
    fetch_add(left, 1);
  }

  Word arrived;
  Word admitted;
  Word left;
  Word count;
};

}  // namespace lock2::cores::models
