#include "sim/machine.hpp"

#include <ucontext.h>

#include <csetjmp>
#include <csignal>
#include <cstring>
#include <utility>

#include "sim/trace.hpp"

namespace sim {

Machine machine;

namespace {

// Switches use _longjmp, since swapcontext makes a system call.
struct Fiber {
  std::jmp_buf start;
  std::jmp_buf paused;
  bool created = false;
  bool started = false;
};

std::array<Thread, kMaxThreads> all_threads;
std::array<Fiber, kMaxThreads> fibers;
std::jmp_buf host;
std::optional<std::string> failure;
std::uint64_t random_state = 0;
unsigned identities = 0;

[[noreturn]] void resume(Thread* thread) {
  if (thread == nullptr) {
    std::string blocked;
    for (const Thread& other : machine.threads) blocked += other.finished ? "" : " T" + std::to_string(other.id);
    if (!blocked.empty()) fail("deadlock: nothing will wake" + blocked);
    _longjmp(host, 1);
  }
  machine.running = thread;
  Fiber& fiber = fibers[thread->id];
  _longjmp(std::exchange(fiber.started, true) ? fiber.paused : fiber.start, 1);
}

void reschedule() {
  machine.unscheduled_accesses = 0;
  Thread* next = machine.policy->pick();
  if (next != machine.running && _setjmp(fibers[self()].paused) == 0) resume(next);
}

ucontext_t creator;

void fiber_main(unsigned id) {
  if (_setjmp(fibers[id].start) == 0) setcontext(&creator);
  machine.running->body();
  drain(*machine.running);
  trace::add("ends");
  machine.running->finished = true;
  resume(machine.policy->pick());
}

void create_fiber(unsigned id) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack_of(id), .ss_flags = 0, .ss_size = kStackBytes};
  context.uc_link = nullptr;
  makecontext(&context, reinterpret_cast<void (*)()>(fiber_main), 1, id);
  swapcontext(&creator, &context);
}

// Distinct and aligned like thread pointers, and random enough that threads sometimes share a hashed slot.
std::uintptr_t new_identity() { return 0x7000'0000'0000 + (std::uintptr_t{++identities} << 24) + (choose(4096) << 12); }

void fail_on_crashes() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { fail(std::string("crash: ") + strsignal(signal)); };
  action.sa_flags = SA_NODEFER;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGTRAP}) sigaction(signal, &action, nullptr);
}

}  // namespace

void seed(std::uint64_t value) { random_state = value * 0xd1342543de82ef95; }

// SplitMix64.
unsigned choose(unsigned count) {
  std::uint64_t bits = random_state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return static_cast<unsigned>((bits >> 32) * count >> 32);
}

Nanos any_duration() { return (Nanos{16} << choose(22)) * (8 + choose(8)) / 8; }

void fail(const std::string& message) {
  failure = message;
  _longjmp(host, 1);
}

std::optional<std::string> run(Policy& policy, const Action& main) {
  if (machine.policy == nullptr) fail_on_crashes();
  reset_arena();
  races::reset();
  reset_holds();
  trace::reset();
  failure.reset();
  identities = 0;
  machine = {.policy = &policy, .threads = {}, .now = kSecond};
  if (_setjmp(host) == 0) resume(&all_threads[spawn(main)]);
  machine.running = nullptr;
  return failure;
}

unsigned spawn(Action body) {
  const auto id = static_cast<unsigned>(machine.threads.size());
  check(id < kMaxThreads, "too many threads");
  if (!std::exchange(fibers[id].created, true)) create_fiber(id);
  fibers[id].started = false;
  Thread& thread = all_threads[id] = Thread();
  thread.id = id;
  thread.identity = new_identity();
  thread.body = std::move(body);
  thread.wake_at = machine.now;
  machine.threads = {all_threads.data(), id + 1};
  if (machine.running != nullptr) {
    drain(*machine.running);
    races::order(self(), id);
  }
  return id;
}

void join(unsigned thread) {
  await([thread] { return machine.threads[thread].finished; });
  races::order(thread, self());
}

void join_all() {
  drain(*machine.running);
  for (unsigned thread = self() + 1; thread < machine.threads.size(); ++thread) join(thread);
}

unsigned self() { return machine.running->id; }

bool is_parked(unsigned thread) { return machine.threads[thread].parked_on != nullptr; }

bool others_have_ended() {
  return std::ranges::all_of(machine.threads,
                             [](const Thread& thread) { return thread.finished || thread.id == self(); });
}

void before(const Step& step) {
  Thread& thread = *machine.running;
  ++thread.steps;
  machine.policy->charge(step);
  thread.is_lending = thread.lends_cpu && step.kind == Step::Kind::kPause;
  if (!thread.keeps_cpu || thread.is_lending) reschedule();
  thread.is_lending = false;
  const bool counts = step.kind != Step::Kind::kPause && thread.interrupt.when != When::kAsleep;
  if (counts && thread.can_be_interrupted() && --thread.interrupt.steps_left == 0) deliver_interrupt();
}

void block_until(Nanos time) {
  drain(*machine.running);
  machine.running->wake_at = time;
  reschedule();
}

void await(const std::function<bool()>& ready) {
  machine.running->awaits = &ready;
  block_until(machine.now);
  machine.running->awaits = nullptr;
}

void sleep_for(Nanos duration) { block_until(machine.now + duration); }

void work(Nanos duration) { before({.kind = Step::Kind::kWork, .amount = duration}); }

void call(const Action& body) {
  races::begin_call(self());
  body();
  races::end_call(self());
}

void without_switching(const Action& body) {
  machine.running->keeps_cpu = true;
  body();
  machine.running->keeps_cpu = false;
}

void with_spare_cpus(const Action& body) {
  machine.running->lends_cpu = true;
  body();
  machine.running->lends_cpu = false;
}

void await_standstill() {
  machine.running->awaits_standstill = true;
  block_until(kNever);
  machine.running->awaits_standstill = false;
  machine.running->wake_at = machine.now;
}

unsigned steps_of(unsigned thread) { return machine.threads[thread].steps; }

void fork() {
  trace::add("forks");
  ++machine.epoch;
  drain_all();
  machine.is_disturbed = true;
  for (Thread& thread : machine.threads) {
    if (&thread == machine.running) continue;
    thread.finished = true;
    thread.parked_on = nullptr;
    races::order(thread.id, self());
    races::vanish(thread.id);
  }
}

bool has_forked() { return machine.epoch != 1; }

void exhaust_memory() { machine.can_map = false; }

void migrate() { machine.running->identity = new_identity(); }

}  // namespace sim
