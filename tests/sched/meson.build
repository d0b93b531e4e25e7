# The shipped source on a simulated machine. A project of its own, because it replaces the atomics and the platform.
project('lock2-sched', 'cpp',
  meson_version: '>=1.0',
  default_options: ['buildtype=custom', 'optimization=2', 'cpp_std=c++20', 'warning_level=2', 'werror=true',
                    'b_lundef=false'])

cpp = meson.get_compiler('cpp')
root = '../..'
# This directory comes first, for its lib/limits.hpp.
includes = include_directories('.', root, root / 'include')

# Fortified longjmp refuses to change stacks. -fPIC keeps the library's globals in the library, where they are reset.
add_project_arguments('-DLOCK2_ATOMIC_SEAM="sim/seam.h"', '-DLOCK2_NO_TSAN_ANNOTATIONS', '-DLOCK2_CHECKPOINT=4U',
  '-U_FORTIFY_SOURCE', '-fPIC', '-g1', '-fno-exceptions', language: 'cpp')

library_sources = []
foreach source : import('fs').read(root / 'sources.txt').split()
  if source.startswith('lib/')
    library_sources += files(root / source)
  endif
endforeach

# Compiled with the sanitizer's calls but linked without it: sim/memory.cpp takes them.
# It is linked -Bsymbolic, so that no unwatched copy of an inline function replaces its own, and at a fixed address,
# because it hashes the addresses of its globals and a seed must replay.
library = shared_library('lock2_watched', library_sources, 'sim/commons.cpp', include_directories: includes,
  cpp_args: ['-fsanitize=thread'] + cpp.get_supported_arguments('--param=tsan-instrument-func-entry-exit=0'),
  link_args: ['-Wl,-z,relro,-z,now,-Bsymbolic,-Ttext-segment=0x2000000000'])

simulator = static_library('sim',
  'sim/arena.cpp', 'sim/interrupts.cpp', 'sim/kernel.cpp', 'sim/machine.cpp', 'sim/memory.cpp', 'sim/platform.cpp',
  'sim/races.cpp', 'sim/trace.cpp',
  include_directories: includes)

scenarios = files(
  'scenarios/arrivals.cpp',
  'scenarios/cond.cpp',
  'scenarios/line.cpp',
  'scenarios/monitor.cpp',
  'scenarios/mutex.cpp',
  'scenarios/rwlock.cpp',
  'scenarios/sections.cpp',
  'scenarios/semaphore.cpp',
)

executable('schedules', 'explorer.cpp', 'schedules.cpp', 'scenarios/scenario.cpp', scenarios,
  include_directories: includes, link_whole: simulator, link_with: library, export_dynamic: true,
  override_options: ['optimization=1'])
