// The workload "shape" runs whatever LOCK2_BENCH_SHAPE describes, for the sweep. Its fields are numbers:
// THREADS PINNED INSIDE_NS OUTSIDE_NS LOCKS NESTED HOLDER IN_TURN BURST GAP_NS IDLE_US KIND.
#include <cstdlib>
#include <sstream>

#include "bench/conditions.hpp"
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

// A pool's jobs and a barrier's steps take OUTSIDE_NS, and a pool's jobs come INSIDE_NS apart.
enum class Kind : std::uint8_t { kSections, kPool, kBarrier };

std::pair<Kind, Shape> read_shape(const char* text) {
  Shape shape{.crew = {}, .times_waits = true};
  unsigned holder = 0;
  unsigned kind = 0;
  std::istringstream in(text);
  in >> shape.crew.threads >> shape.crew.pinned >> shape.inside_ns >> shape.outside_ns >> shape.locks >> shape.nested >>
      holder >> shape.in_turn >> shape.burst >> shape.gap_ns >> shape.idle_us >> kind;
  require(in && shape.locks != 0 && shape.in_turn != 0, "LOCK2_BENCH_SHAPE must have the fields that shape.cpp lists");
  shape.holder = static_cast<Holder>(holder);
  return {static_cast<Kind>(kind), shape};
}

template <class Family>
Result run_shape(Kind kind, const Shape& shape) {
  typename Family::Mutex first;  // Its use loads a shared library before the clocks start.
  first.lock();
  first.unlock();
  if constexpr (requires { typename Family::Cond; }) {
    if (kind == Kind::kBarrier) return run_broadcast<Family>(shape.crew, shape.outside_ns, shape.idle_us);
    if (kind == Kind::kPool)
      return run_pool<Family>({shape.crew, shape.outside_ns, shape.inside_ns, false, shape.idle_us});
  }
  return run_sections<typename Family::Mutex>(shape);
}

bool add_shapes() {
  const char* text = std::getenv("LOCK2_BENCH_SHAPE");
  if (text == nullptr) return false;
  const auto [kind, shape] = read_shape(text);
  const auto add_shape = [kind = kind, shape = shape]<class Family>() {
    if (kind != Kind::kSections && !requires { typename Family::Cond; }) return;
    add("sweep/shape", Family::kName, [kind, shape] { return run_shape<Family>(kind, shape); });
  };
  for_each_family(add_shape);
  add_shape.operator()<NoLock>();
  return true;
}

const bool kRegistered = add_shapes();

}  // namespace
}  // namespace lock2::bench
