# The shipped source on many simulated cores. A project of its own, because it replaces the atomics and the platform.
project('lock2-cores', 'cpp',
  meson_version: '>=1.0',
  default_options: ['buildtype=custom', 'optimization=2', 'cpp_std=c++20', 'warning_level=2', 'b_staticpic=false'])

root = '../..'
includes = include_directories(root, root / 'include')
add_project_arguments('-DNDEBUG', '-g1', '-fno-pie', language: 'cpp')
# Locks hash addresses, so a run repeats only if the program is always loaded at the same one.
add_project_link_arguments('-no-pie', language: 'cpp')

library_sources = []
foreach source : import('fs').read(root / 'sources.txt').split()
  if source.startswith('lib/')
    library_sources += files(root / source)
  endif
endforeach

request = static_library('request', 'request.cpp', include_directories: includes,
  dependencies: dependency('nlohmann_json'), override_options: ['optimization=0'])

executable('simulate', library_sources,
  'sim/contestants.cpp', 'sim/events.cpp', 'sim/futex.cpp', 'sim/memory.cpp', 'sim/platform.cpp',
  'sim/scheduler.cpp', 'sim/world.cpp',
  cpp_args: ['-DLOCK2_ATOMIC_SEAM="bench/cores/sim/seam.h"', '-DLOCK2_NO_TSAN_ANNOTATIONS', '-fcf-protection=none',
             '-fno-strict-aliasing'],
  include_directories: includes, link_with: request)

# The same workloads on the real machine and the real peers, for calibration.
abseil = dependency('absl_synchronization')
executable('native', 'native/contestants.cpp', 'native/costs.cpp', 'native/world.cpp', '../cpus.cpp', '../work.cpp',
  root / 'platform/cpu.cpp', root / 'platform/park/futex.cpp', root / 'platform/posix/system_calls.cpp',
  include_directories: includes, link_with: request,
  dependencies: [abseil, dependency('threads')])
