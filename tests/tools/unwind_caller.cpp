#include "tools/record/unwind.hpp"

std::size_t unwind_caller(std::span<std::uintptr_t> calls) {
  return lock2::record::unwind(lock2::record::Origin::here(), calls);
}
