#pragma once

namespace lock2::record {

// Makes each call of syscall() that starts no program. The profiler has a definition of its own.
long pass_on_syscall(long number, long first, long second, long third, long fourth, long fifth, long sixth);

}  // namespace lock2::record
