// Reads the part of a module's unwind tables (.eh_frame, in DWARF's format) that ordinary x86-64 code needs.
#pragma once

#include <cstdint>

namespace lock2::record {

// Where a function keeps what its caller needs. The frame ends just after the return address.
struct FrameShape {
  // kUnusual is anything that the rest cannot express, such as a signal's frame.
  enum Kind : std::uint8_t { kFromRsp = 1, kFromRbp, kOutermost, kUnusual };

  Kind kind;
  std::int64_t size = 0;       // From rsp or rbp to the end, in bytes.
  std::int64_t rbp_depth = 0;  // From the caller's saved rbp to the end, or 0 if rbp is unchanged.
};

// Of the function that is at this instruction. Code with no tables, such as a JIT's, counts as outermost.
FrameShape frame_shape_at(std::uintptr_t address);

}  // namespace lock2::record
