// The simulated threads and clock. A policy decides who runs and what each step costs.
#pragma once

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "sim/races.hpp"
#include "sim/sim.hpp"

namespace sim {

inline constexpr Nanos kNever = std::numeric_limits<Nanos>::max();

// What a thread is about to do.
struct Step {
  enum class Kind : std::uint8_t { kRead, kWrite, kPause, kYield, kWork, kPark, kWake };
  Kind kind;
  const void* at = nullptr;
  Nanos amount = 0;  // Of pauses, or of work.
};

struct BufferedStore {
  void* at;
  unsigned size;
  std::uint64_t value;
  races::Clock carried;
};

struct Interrupt {
  Action handler;
  When when = When::kAsleep;
  unsigned steps_left = 0;  // 0 if none is due.
};

// See waiting_for.
struct Claim {
  const void* lock = nullptr;
  const std::function<bool()>* is_open = nullptr;
};

struct Thread {
  unsigned id = 0;
  std::uintptr_t identity = 0;
  Action body;
  bool finished = false;
  Nanos wake_at = 0;
  const std::function<bool()>* awaits = nullptr;
  bool awaits_standstill = false;
  bool keeps_cpu = false;
  bool lends_cpu = false;   // See with_spare_cpus.
  bool is_lending = false;  // It is at a pause there.
  unsigned steps = 0;
  std::vector<BufferedStore> stores;  // Oldest first.

  const void* parked_on = nullptr;
  int priority = 0;
  unsigned parked_as = 0;  // Its place among all the sleeps of the run.
  Nanos parked_at = 0;
  Claim claim;
  bool saw_stale_value = false;  // Since its last sleep, it has read its claim's lock under another's buffered store.

  int holds = 0;
  bool is_posting = false;
  Interrupt interrupt;

  // When it can next run, as things stand.
  [[nodiscard]] Nanos due() const { return finished || (awaits != nullptr && !(*awaits)()) ? kNever : wake_at; }

  [[nodiscard]] bool can_be_interrupted() const { return interrupt.steps_left != 0 && holds == 0 && !is_posting; }
};

class Policy {
 public:
  virtual ~Policy() = default;

  // Lets the time for the running thread's step pass.
  virtual void charge(const Step& step) = 0;

  // Returns the thread to run, with the clock at its due time or later, or null if none can ever run.
  virtual Thread* pick() = 0;

  lock2::platform::Parker parker = lock2::platform::Parker::kFutex;
  bool refuses_requeue = false;
  bool buffers_stores = false;
  unsigned barriers_left = ~0U;  // Until a sandbox forbids them.
};

struct Machine {
  Policy* policy = nullptr;
  std::span<Thread> threads;
  Thread* running = nullptr;  // Null outside a run.
  Nanos now = 0;
  std::uint32_t epoch = 1;
  bool can_map = true;
  bool has_interrupts = true;
  bool is_disturbed = false;
  unsigned sleeps = 0;
  std::uint64_t unscheduled_accesses = 0;  // Since the last step.
};

extern Machine machine;

void seed(std::uint64_t value);

// Runs `main` as thread 0 of a fresh process, until all threads have ended. Returns the failure, if there is one.
std::optional<std::string> run(Policy& policy, const Action& main);

// The point before each step, where another thread may run and an interrupt may come.
void before(const Step& step);

void deliver_interrupt();

// Forgets count_holds.
void reset_holds();

// The running thread replaces the value at `at`.
void weigh_write(const void* at, std::uint64_t old, std::uint64_t value);

// The running thread reads memory, past the buffers of the others.
void note_read(const void* at, unsigned size);

// Blocks until `time`, unless somebody changes the thread's wake_at.
void block_until(Nanos time);

// Moves a thread's buffered stores to memory.
void drain(Thread& thread);
void drain_all();

}  // namespace sim
