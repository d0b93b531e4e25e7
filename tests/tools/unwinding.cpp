// The recorders' unwinder, against glibc's backtrace. It leaves out the frames of its own module, so that is a library
// with unwind_caller.
#include <alloca.h>
#include <execinfo.h>
#include <ucontext.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

#include "suite.h"

std::size_t unwind_caller(std::span<std::uintptr_t> calls);
bool is_ordinary_frame(std::uintptr_t call);

namespace {

std::uint64_t seed = 3;
unsigned steps_left = 0;
unsigned comparisons = 0;

[[gnu::noinline]] void compare_with_backtrace() {
  std::array<std::uintptr_t, 512> ours{};
  std::array<void*, 512> theirs{};
  const std::size_t depth = unwind_caller(ours);
  CHECK(depth == static_cast<std::size_t>(backtrace(theirs.data(), theirs.size())));
  // backtrace gives return addresses, except where a signal interrupted.
  for (std::size_t index = 1; index < depth; ++index)
    CHECK(reinterpret_cast<std::uintptr_t>(theirs[index]) - ours[index] <= 1);
  ++comparisons;
}

void descend();

[[gnu::noinline]] void descend_with(void* memory) {
  descend();
  asm volatile("" : : "r"(memory) : "memory");
}

template <std::size_t size, std::size_t alignment>
void fixed_frame() {
  alignas(alignment) char memory[size];
  descend_with(memory);
}

void variable_frame() { descend_with(alloca(16 + random_below(&seed, 4000))); }

void frame_in_libc() {
  std::array<int, 2> pair = {1, 2};
  std::qsort(pair.data(), pair.size(), sizeof(int), [](const void* /*left*/, const void* /*right*/) {
    descend();
    return 0;
  });
}

void signal_frame() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { descend(); };
  action.sa_flags = SA_NODEFER;
  sigaction(SIGUSR1, &action, nullptr);
  std::raise(SIGUSR1);
}

void descend() {
  constexpr std::array kUsual = {fixed_frame<8, 8>, fixed_frame<5000, 8>, fixed_frame<100, 256>, variable_frame,
                                 frame_in_libc};
  if (steps_left == 0) return compare_with_backtrace();
  --steps_left;
  (random_below(&seed, 50) == 0 ? signal_frame : kUsual.at(random_below(&seed, kUsual.size())))();
}

void compare_random_stacks() {
  for (int trial = 0; trial < 1000; ++trial) {
    steps_left = random_below(&seed, 12);
    descend();
  }
}

TEST(any_mix_of_frames_unwinds_as_in_glibc) {
  comparisons = 0;
  compare_random_stacks();
  run_threads(
      1, [](void* /*argument*/) { compare_random_stacks(); }, nullptr);
  assert_int_equal(comparisons, 2000);
}

TEST(fiber_s_stack_ends_where_it_starts) {
  std::vector<char> stack(1 << 20);
  ucontext_t caller;
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = {stack.data(), 0, stack.size()};
  fiber.uc_link = &caller;
  makecontext(&fiber, compare_random_stacks, 0);
  comparisons = 0;
  swapcontext(&caller, &fiber);
  assert_int_equal(comparisons, 1000);
}

// Any other frame gives the same stack through libgcc, only slowly, so the tests above would not notice.
TEST(frames_of_the_program_and_of_libc_need_no_help_from_libgcc) {
#ifdef __x86_64__
  std::array<std::uintptr_t, 64> calls{};
  const std::size_t depth = unwind_caller(calls);
  assert_true(depth >= 4);
  for (std::size_t index = 0; index < depth; ++index) assert_true(is_ordinary_frame(calls[index]));
#else
  skip();
#endif
}

TEST(deep_stack_is_cut_to_the_buffer) {
  std::array<std::uintptr_t, 3> calls{};
  assert_int_equal(unwind_caller({calls.data(), 2}), 2);
  assert_int_equal(calls[2], 0);
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(any_mix_of_frames_unwinds_as_in_glibc),
      cmocka_unit_test(fiber_s_stack_ends_where_it_starts),
      cmocka_unit_test(frames_of_the_program_and_of_libc_need_no_help_from_libgcc),
      cmocka_unit_test(deep_stack_is_cut_to_the_buffer),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
