#include "tools/record/frame_tables.hpp"
#include "tools/record/unwind.hpp"

bool is_ordinary_frame(std::uintptr_t call) {
  return lock2::record::frame_shape_at(call).kind != lock2::record::FrameShape::kUnusual;
}

std::size_t unwind_caller(std::span<std::uintptr_t> calls) {
  return lock2::record::unwind(lock2::record::Origin::here(), calls);
}
