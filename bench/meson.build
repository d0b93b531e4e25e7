google_benchmark = dependency('benchmark')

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
    '-Wno-missing-field-initializers',
  ],
  dependencies: [bench_harness, dependency('absl_synchronization'), dependency('tbb'), cpp.find_library('nsync_cpp')])

shared_module('floor', 'floor_preload.cpp', include_directories: internal_includes)

subdir('monitor')
subdir('sync')
subdir('waiters')
