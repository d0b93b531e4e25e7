executable('monitors', 'monitors.cpp', cpp_args: '-Wno-missing-field-initializers', dependencies: bench_harness)
