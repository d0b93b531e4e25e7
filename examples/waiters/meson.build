fibers = executable('fibers', 'fibers.cpp', 'job_system.cpp',
  dependencies: [lock2_dep, dependency('boost', modules: 'context')])
test('fibers', fibers, suite: 'examples')

if liburing.found()
  test('event loop', executable('event_loop', 'event_loop.c', dependencies: [lock2_dep, liburing]), suite: 'examples')
endif
