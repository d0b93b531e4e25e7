// Turns this process's addresses into the recording's places and stacks.
#pragma once

#include "tools/record/layout.hpp"
#include "tools/record/unwind.hpp"

namespace lock2::record {

Place place_of(Common& common, const void* address);

// The caller's stack, up to `depth` calls. Returns 0 if the table is full.
Id current_stack(Common& common, Origin origin, std::uint32_t depth);

}  // namespace lock2::record
