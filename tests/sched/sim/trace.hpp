// The steps of the current run, for the report of a failure.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sim::trace {

// The instruction after the latest access to memory.
inline const void* last_access = nullptr;

void reset();

// For the running thread.
void add(const char* what);
void add(const char* what, const void* at, std::uint64_t value, int order);

void add_drain(unsigned thread, const void* at, std::uint64_t value);

// Prints the last `count` steps, with source lines from addr2line. Of a spin it prints only the first round.
void print(std::size_t count);

}  // namespace sim::trace
