google_benchmark = dependency('benchmark')
abseil = dependency('absl_synchronization')
nsync = cpp.find_library('nsync_cpp')
bench_args = '-Wno-missing-field-initializers'

# A benchmark program is the harness and some files that call bench::add from their static initialisers.
bench_harness = declare_dependency(
  link_with: static_library('harness', 'harness.cpp', 'cpus.cpp', 'work.cpp', include_directories: internal_includes,
    dependencies: google_benchmark),
  include_directories: internal_includes,
  dependencies: [lock2_dep, cpp.find_library('benchmark_main'), google_benchmark])

semaphore_library = shared_module('lock2_semaphore',
  portable_sources + posix_sources + system_call_sources + parking_sources['semaphore'],
  include_directories: internal_includes, cpp_args: lib_args + '-DLOCK2_BUILDING_SHARED',
  gnu_symbol_visibility: 'inlineshidden', dependencies: threads)

executable('locks', 'mutex.cpp', 'cond.cpp', 'rwlock.cpp', 'operations.cpp', 'shape.cpp',
  cpp_args: [
    '-DLOCK2_BENCH_SHARED="@0@"'.format(lock2_shared.full_path()),
    '-DLOCK2_BENCH_SEMAPHORE="@0@"'.format(semaphore_library.full_path()),
    bench_args,
  ],
  link_depends: [lock2_shared, semaphore_library],
  dependencies: [bench_harness, abseil, dependency('tbb'), nsync])

executable('monitors', 'monitor/monitors.cpp', cpp_args: bench_args, dependencies: bench_harness)
executable('scaling', 'scaling.cpp', cpp_args: bench_args, dependencies: bench_harness)
executable('others', 'sync/contestants.cpp', dependencies: [bench_harness, abseil, nsync])
executable('line_state', 'line_state.cpp', 'cpus.cpp', 'work.cpp', include_directories: internal_includes)

subdir('waiters')
