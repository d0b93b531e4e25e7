executable('waiters', 'fibers.cpp', '../../examples/waiters/job_system.cpp', liburing.found() ? 'uring.cpp' : [],
  dependencies: [bench_harness, liburing, dependency('boost', modules: ['context', 'fiber'])])
