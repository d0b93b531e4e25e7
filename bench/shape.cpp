// The workload "shape" runs whatever LOCK2_BENCH_SHAPE describes, for the sweep:
// THREADS PINNED INSIDE_NS OUTSIDE_NS LOCKS NESTED HOLDER, the last as a number from enum Holder.
#include <cstdlib>
#include <sstream>

#include "bench/contestants.hpp"
#include "bench/sections.hpp"

namespace lock2::bench {
namespace {

struct NoLock {
  static constexpr const char* kName = "no-lock";
  struct Mutex {
    static void lock() { asm volatile("" : : : "memory"); }
    static void unlock() { lock(); }
  };
};

Shape read_shape(const char* text) {
  Shape shape{.crew = {}, .times_waits = true};
  unsigned holder = 0;
  std::istringstream in(text);
  in >> shape.crew.threads >> shape.crew.pinned >> shape.inside_ns >> shape.outside_ns >> shape.locks >> shape.nested >>
      holder;
  require(in && shape.locks != 0, "LOCK2_BENCH_SHAPE must be THREADS PINNED INSIDE_NS OUTSIDE_NS LOCKS NESTED HOLDER");
  shape.holder = static_cast<Holder>(holder);
  return shape;
}

bool add_shapes() {
  const char* text = std::getenv("LOCK2_BENCH_SHAPE");
  if (text == nullptr) return false;
  const auto add_shape = [text]<class Family>() {
    add("shape", Family::kName, [text] { return run_sections<typename Family::Mutex>(read_shape(text)); });
  };
  for_each_family(add_shape);
  add_shape.operator()<NoLock>();
  return true;
}

const bool kRegistered = add_shapes();

}  // namespace
}  // namespace lock2::bench
