#pragma once

#include "bench/cores/request.hpp"

namespace lock2::cores {

// Times on this machine what the simulator takes as costs. No lock is involved.
Figures measure_costs();

}  // namespace lock2::cores
