// Prints whether cache lines are "fast" or "slow" at the moment.
#include <cstdio>

#include "bench/cpus.hpp"

int main() { std::puts(lock2::bench::is_slow(lock2::bench::round_trip_ns()) ? "slow" : "fast"); }
